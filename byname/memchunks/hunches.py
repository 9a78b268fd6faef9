"""A guess at whom "my sister's husband" is, where the graph lacks a step.

The reader misses some ways of stating a relation. A turn that has the relation's word beside a name
is still likely to be the link. A guess only orders the hits, and never reaches Level 2.
"""

from byname.configs.language import Language, words
from byname.memchunks.access import Scope
from byname.memchunks.graph import Edge, Graph, Link, Path
from byname.memchunks.mentions import Mention, Relation, Step
from byname.memchunks.mirror import Mirror
from byname.memchunks.terms import terms

LATEST = 20  # turns with the word that are looked at
MOST = 3  # people


def hunch(
    whom: Mention, asker: str, graph: Graph, mirror: Mirror, scope: Scope, language: Language
) -> list[Path]:
    paths: list[Path] = []
    for depth, step in enumerate(whom):
        if not depth:
            reached = _named(graph.resolve(asker, (step,)))
        else:
            heads = ((path, (Step(name=path.node.names[0]), step)) for path in paths)
            reached = [
                Path(onward.node, path.edges + onward.edges)
                for path, mention in heads
                for onward in _named(graph.resolve(asker, mention))
                if not (onward.node.person and onward.node.person.id == asker)
            ]
        for head in [] if reached or not step.relation else paths if depth else [None]:
            name = terms(head.node.names[0], language)[:1] if head else []
            among = scope if head else scope.only(asker)
            for turn in mirror.having([*terms(step.relation, language), *name], among, LATEST):
                said = (word.removesuffix("'s") for word in words(turn.text))
                link = Link(turn.speaker_id, "", turn=turn.number)
                reached += [
                    Path(node, (*(head.edges if head else ()), Edge(Relation(""), node, link)))
                    for word in said
                    for node in graph.called(word)
                    if not (head and word in words(" ".join(head.node.names)))
                ]
        # One whom the graph has placed already is likelier to be someone else.
        paths = sorted(reached, key=lambda path: bool(path.node.introduced))[:MOST]
    return paths


def _named(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.node.names]
