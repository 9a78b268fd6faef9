"""The social graph, as one listener may know it: who each mention is, and how they are related.

Someone who was only spoken of is a node for each way they were introduced, so "my brother Sam" and
"my colleague Sam" are two people. A full name is one person, and so is a name that a stored person
has. A bare "Sam" is the teller's own Sam if they have one, and otherwise any.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from byname.configs.language import Language
from byname.memchunks.access import Scope
from byname.memchunks.mentions import (
    COMPOSED,
    FAMILY,
    INVERSES,
    SPEAKER,
    Mention,
    Relation,
    Step,
    name_words,
    parsed,
    relation_of,
    written,
)
from byname.memchunks.records import Person
from byname.memchunks.schema import facts, turns

LINKING = ("kin", "nickname")
SHARED = ("child", "pet")  # members who give one of these the same name mean the same one

# Each teller and subject that means someone, with the time from which it does.
Mentions = dict[tuple[str, str], float]


@dataclass(frozen=True)
class Link:
    """What the graph needs of a fact. One that only speaks of someone has just its subject."""

    owner: str
    subject: str
    predicate: str = ""
    relation: str = ""
    name: str = ""
    ended: float | None = None
    turn: int = 0


@dataclass(eq=False)
class Node:
    person: Person | None = None
    names: list[str] = field(default_factory=list)
    variant: str = ""
    edges: list["Edge"] = field(default_factory=list)
    introduced: list[Link] = field(default_factory=list)
    mentions: Mentions = field(default_factory=dict)


@dataclass(frozen=True)
class Edge:
    relation: Relation
    target: Node
    link: Link | None = None
    inverse: bool = False


@dataclass(frozen=True)
class Path:
    """A node, and the edges that led to it."""

    node: Node
    edges: tuple[Edge, ...] = ()


def links(db: sa.Connection, scope: Scope) -> list[Link]:
    ended = sa.case((facts.c.holds, scope.until()), else_=facts.c.at).label("ended")
    told = (facts.c.speaker_id, facts.c.subject)
    stated = (*told, facts.c.predicate, facts.c.thing, facts.c.value, ended)
    allowed = scope.condition(facts.c.speaker_id, turns.c.audience)
    relations = sa.select(*stated, sa.func.max(turns.c.number)).where(
        facts.c.predicate.in_(LINKING)
    )
    queries = (relations.group_by(*stated), sa.select(*told).where(told[1] > "").distinct())
    rows = (db.execute(query.join_from(facts, turns).where(allowed)) for query in queries)
    return [Link(*row) for some in rows for row in some]


class Graph:
    def __init__(
        self,
        people: Iterable[Person],
        aliases: Mapping[str, Sequence[str]],
        told: Sequence[Link],
        language: Language,
    ) -> None:
        self.names: dict[str, None] = {}
        self._language = language
        self._speakers: dict[str, Node] = defaultdict(Node)
        self._by_word: dict[str, dict[Node, None]] = defaultdict(dict)
        self._introduced: dict[Hashable, list[Node]] = {}
        self._holders: dict[Relation, dict[Node, None]] = defaultdict(dict)
        self._endings: dict[tuple[Node, str], float] = {}
        for person in people:
            node = self._speakers[person.id]
            node.person, node.mentions[person.id, ""] = person, 0
            for name in filter(None, (person.name, *aliases.get(person.id, ()))):
                self._name(node, name)
        self._build(told)

    def resolve(self, speaker: str, mention: Mention) -> list[Path]:
        """Everyone whom the speaker could mean."""
        paths = [Path(self._speakers.get(speaker) or Node(mentions={(speaker, ""): 0}))]
        passed: list[Node] = []
        for depth, step in enumerate(mention):
            earlier, passed = passed, nodes_of(paths)
            paths = self._step(paths, step, titled=not depth) if paths else []
            # My neighbour's neighbour is also me, but that is not who is meant.
            paths = [path for path in paths if path.node not in earlier]
            if not paths and step.name:
                paths = [Path(node) for node in self.called(step.name) if not node.introduced]
        return paths

    def called(self, name: str) -> list[Node]:
        """Those with exactly that name, or else with a part of it, or with more."""
        wanted = name_words(name, self._language)
        near = {node: None for word in wanted for node in self._by_word.get(word, ())}
        known = {node: [name_words(own, self._language) for own in node.names] for node in near}
        longer = [node for node, names in known.items() if any(wanted <= own for own in names)]
        exact = [node for node in longer if wanted in known[node]]
        if len(wanted) == 1 or exact:
            return exact if len(wanted) > 1 else longer
        return longer or [n for n, names in known.items() if any(own < wanted for own in names)]

    def same_as(self, owner: str, subject: str) -> set[str]:
        """The owner's subjects that surely mean the same one person as this."""
        nodes = {path.node for path in self._meant(owner, parsed(subject))}
        others = {said for node in nodes for teller, said in node.mentions if teller == owner}
        return {subject} | {
            said for said in others if {p.node for p in self._meant(owner, parsed(said))} == nodes
        }

    def _step(self, paths: list[Path], step: Step, *, titled: bool) -> list[Path]:
        if not step.relation:
            return self._bare(paths[0].node, step.name)
        relation = relation_of(step.relation, self._language)
        reached = [
            Path(onward.node, path.edges + onward.edges)
            for path in paths
            for onward in self._follow(path.node, relation)
        ]
        if step.name:
            named = self.called(step.name)
            return [path for path in reached if path.node in named]
        if titled and not any(path.node.names for path in reached):  # a person called "Dad"
            reached += map(Path, self.called(step.relation))
        return reached

    def _bare(self, speaker: Node, name: str) -> list[Path]:
        named = [Path(node) for node in self.called(name)]
        if name.casefold() not in self._language.claims.titles:
            return named
        relation = relation_of(name.casefold(), self._language)
        own = self._follow(speaker, relation)
        if any(path.node.names for path in own):
            return own
        # To the whole household, "Dad" is the one father among them.
        holders = self._holders.get(relation, {})
        stored = [node for node in holders if node.person]
        common = [Path(node) for node in stored or holders]
        return own + [p for p in named or common[: len(common) == 1] if p.node not in nodes_of(own)]

    def _follow(self, node: Node, relation: Relation, *, compose: bool = True) -> list[Path]:
        paths = [Path(e.target, (e,)) for e in node.edges if e.relation.kind == relation.kind]
        if compose and not any(p.node.names for p in _fitting(paths, relation)):
            paths += [
                Path(second.node, first.edges + second.edges)
                for near, far in COMPOSED.get(relation.kind, ())
                for first in self._follow(node, Relation(near), compose=False)
                for second in self._follow(first.node, Relation(far), compose=False)
                if second.node is not node
            ]
        return _fitting(paths, relation)

    def _build(self, told: Sequence[Link]) -> None:
        kin = [link for link in told if link.predicate == "kin"]
        kin.sort(key=lambda link: self._relation(link).kind not in FAMILY)
        for link in kin:
            if link.name:
                self._introduced[self._key(link)] = self._introduce(link)
        kin.sort(key=lambda k: (not k.name, len(self._introduced.get(self._key(k), ()))))
        nicknames = [link for link in told if link.predicate == "nickname" and not link.ended]
        early = [link for link in nicknames if not _steps(link)]
        rest = sorted([*kin, *(link for link in nicknames if link not in early)], key=_order)
        for link in (*early, *rest):
            for head in nodes_of(self._meant(link.owner, parsed(link.subject))):
                if link.predicate == "kin":
                    self._connect(head, link)
                elif not (head.person and any(one.person for one in self._exactly(link.name))):
                    self._name(head, link.name)  # only the operator makes two people one
        for link in told:
            mention = parsed(link.subject)
            for path in self._meant(link.owner, mention):
                path.node.mentions[link.owner, link.subject] = self._since(link.owner, mention)

    def _introduce(self, link: Link) -> list[Node]:
        if link.name == SPEAKER:
            return [self._speakers[link.owner]]
        nodes = self._introduced.get(self._key(link))
        if nodes is None:
            whole = len(name_words(link.name, self._language)) > 1
            known = [n for n in self.called(link.name) if self._may_be(n, link, whole=whole)]
            nodes = known or [self._name(Node(), link.name)]
        for node in nodes:
            node.introduced.append(link)
        return nodes

    def _may_be(self, node: Node, link: Link, *, whole: bool) -> bool:
        """Whether this is the one who is being introduced, and no mere namesake."""
        if whole and node in self._exactly(link.name):
            return True
        itself = not link.subject and node is self._speakers.get(link.owner)
        if node.person is None or itself or self._relation(link).kind == "pet":
            return False
        head = (link.owner, link.subject)
        return all((other.owner, other.subject) != head for other in node.introduced)

    def _connect(self, head: Node, link: Link) -> None:
        relation = self._relation(link)
        if link.ended:
            ending = (head, relation.kind)
            self._endings[ending] = max(self._endings.get(ending, 0), link.ended)
            return
        related = nodes_of(self._follow(head, relation, compose=False))
        targets = self._introduced[self._key(link)] if link.name else [] if related else [Node()]
        for target in [one for one in targets if one in related] or targets:
            if target is not head:
                self._join(head, relation, target, link)

    def _join(self, head: Node, relation: Relation, target: Node, link: Link | None) -> Edge:
        target.variant = target.variant or relation.variant
        self._holders[relation][target] = None
        head.edges.append(Edge(relation, target, link))
        if relation.kind in INVERSES:
            target.edges.append(Edge(Relation(INVERSES[relation.kind]), head, link, inverse=True))
        return head.edges[-1]

    def _meant(self, owner: str, mention: Mention) -> list[Path]:
        """Whom a teller meant. Anyone who is not known yet becomes a node."""
        nodes = [self._speakers[owner]]
        for depth, (relation, name) in enumerate(mention):
            if not relation and name.casefold() in self._language.claims.titles:
                known = nodes_of(self._bare(nodes[0], name))
                nodes = known or self._unnamed(nodes[0], name.casefold())
            elif not relation:
                named = self.called(name)
                own = [n for n in named if any(link.owner == owner for link in n.introduced)]
                nodes = own or named or [self._name(Node(), name)]
            elif name:
                link = Link(owner, written(mention[:depth]), "kin", relation, name)
                nodes = self._introduced.get(self._key(link)) or self.called(name) or [Node()]
            else:
                nodes = [one for node in nodes for one in self._unnamed(node, relation)]
        return list(map(Path, dict.fromkeys(nodes)))

    def _unnamed(self, head: Node, said: str) -> list[Node]:
        """The one person who is that relation, or else a node for "one of them"."""
        relation = relation_of(said, self._language)
        reached = nodes_of(self._follow(head, relation))
        named = [node for node in reached if node.names]
        if len({node.names[0].casefold() for node in named}) == 1:
            return named
        nameless = [node for node in reached if not node.names]
        return nameless[:1] or [self._join(head, relation, Node(), None).target]

    def _since(self, owner: str, mention: Mention) -> float:
        """What was said of "my boss" while there was another boss is not about this one."""
        if not mention or mention[-1].name:
            return 0
        kind = relation_of(mention[-1].relation, self._language).kind
        heads = nodes_of(self._meant(owner, mention[:-1]))
        return max(self._endings.get((head, kind), 0) for head in heads)

    def _exactly(self, name: str) -> list[Node]:
        return [n for n in self.called(name) if name.casefold() in map(str.casefold, n.names)]

    def _name(self, node: Node, name: str) -> Node:
        if name not in node.names:
            node.names.append(name)
            self.names[name] = None
        for word in name_words(name, self._language):
            self._by_word[word][node] = None
        return node

    def _relation(self, link: Link) -> Relation:
        return relation_of(link.relation, self._language)

    def _key(self, link: Link) -> Hashable:
        kind = self._relation(link).kind
        ours = kind in SHARED and not link.subject and link.name != SPEAKER
        return "" if ours else link.owner, link.subject.casefold(), kind, link.name.casefold()


def nodes_of(paths: Iterable[Path]) -> list[Node]:
    return list(dict.fromkeys(path.node for path in paths))


def _steps(link: Link) -> int:
    return sum(bool(step.relation) for step in parsed(link.subject))


def _order(link: Link) -> tuple[int, bool]:
    """A step can be followed only once the links that name the steps before it are in."""
    return len(parsed(link.subject)), link.predicate == "kin"


def _fitting(paths: list[Path], relation: Relation) -> list[Path]:
    """A sibling may be the sister, unless known to be a brother, or a sister is known."""
    if not relation.variant:
        return paths
    sure = [path for path in paths if path.node.variant == relation.variant]
    if any(path.node.names for path in sure):
        return sure
    return sure + [path for path in paths if not path.node.variant]
