"""A question to the memory, and whom it is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches

from byname.configs.language import Language, first_name, words
from byname.memchunks.graph import Graph, Mentions, Node, Path, nodes_of
from byname.memchunks.mentions import Mention, name_words, relation_of
from byname.memchunks.records import Aspect, Fact
from byname.memchunks.terms import stems, terms
from byname.memchunks.times import When
from byname.models.reader import Act


@dataclass(frozen=True)
class Inquiry:
    """A question about the talk itself: what it asks for, of the turns with these cues."""

    asks: Aspect
    tone: str = ""
    sound: str = ""
    topic: str = ""
    naming: str = ""  # the topic, as the agent would say it


@dataclass(frozen=True)
class Query:
    text: str
    at: datetime
    act: Act = Act.ASK
    whom: Mention | None = None
    naming: tuple[int, int] | None = None  # where the text says whom
    predicate: str = ""
    thing: str = ""  # the words for a thing, an event or a topic
    period: When | None = None
    inquiry: Inquiry | None = None


@dataclass(frozen=True)
class Focus:
    """Whom a query is about. With nobody in it, the query is about anyone."""

    paths: tuple[Path, ...] = ()
    unknown: frozenset[str] = frozenset()  # the terms for someone whom the graph does not have
    names: frozenset[str] = frozenset()  # as terms
    mentions: Mentions = field(default_factory=dict)
    named: Sequence[Node] = ()  # the stored people in the query, whoever it is about
    asker: str | None = None
    loosely: bool = False  # it is about something that the asker has told, of whom we cannot say
    relation: frozenset[str] = frozenset()  # the terms for what they are to the asker

    @property
    def nodes(self) -> list[Node]:
        return nodes_of(self.paths)

    @property
    def speakers(self) -> set[str]:
        return {owner for owner, subject in self.mentions if not subject}

    @property
    def bridges(self) -> list[int]:
        """The turns that say how they are related to where the query started."""
        return [edge.link.turn for path in self.paths for edge in path.edges if edge.link]

    def covers(self, fact: Fact) -> bool:
        return is_about(fact, self.mentions)


def is_about(fact: Fact, mentions: Mentions) -> bool:
    return fact.at.timestamp() >= mentions.get((fact.owner, fact.subject), float("inf"))


def focus_of(query: Query, graph: Graph, asker: str | None, language: Language) -> Focus:
    """The operator is nobody, so their "my" narrows nothing."""
    whom, paths = query.whom, []
    named = _named_in(query.text, graph, language)
    if whom is not None and (asker or (whom and not whom[0].relation)):
        paths = graph.resolve(asker or "", whom)
        if whom and not paths and relation_of(whom[-1].relation, language).kind == "pet":
            # "Has Jo any pets?" is about Jo, whatever the graph makes of them.
            paths = graph.resolve(asker or "", whom[:-1])
    if whom and not paths and asker and _may_be_own(query, whom, language):
        return Focus(named=named, asker=asker, loosely=True)
    if whom and not paths and asker:
        last = whom[-1].name or whom[-1].relation
        return Focus(unknown=frozenset(stems(name_words(last, language), language)), named=named)
    if not whom or not paths:
        paths += map(Path, named)
    relation = frozenset(terms(whom[0].relation if whom and len(whom) == 1 else "", language))
    return replace(focus_on(paths, language), named=named, asker=asker, relation=relation)


def focus_on(paths: Sequence[Path], language: Language) -> Focus:
    names = {_calling(name, language) for path in paths for name in path.node.names}
    return Focus(
        tuple(paths),
        names=frozenset(term for name in names for term in terms(name, language)[-1:]),
        mentions={said: since for path in paths for said, since in path.node.mentions.items()},
    )


def _may_be_own(query: Query, whom: Mention, language: Language) -> bool:
    """Whether someone unknown is beside the point, or is a relation that was misheard."""
    said = whom[0].relation
    listed = [word for kind in language.kin.values() for some in kind.values() for word in some]
    unlisted = relation_of(said, language).kind not in language.kin
    misheard = unlisted and bool(get_close_matches(said, listed, 1, 0.7))
    doing = not language.claims.doers.isdisjoint(words(query.text))
    return len(whom) == 1 and bool(whom[0].relation) and (misheard or doing)


def _calling(name: str, language: Language) -> str:
    """The word of a name by which others speak of them."""
    return next((word for word in words(name) if word not in language.claims.honorifics), name)


def _named_in(text: str, graph: Graph, language: Language) -> list[Node]:
    """Stored people whom the text names, wherever the reader has not noticed them."""
    said = dict.fromkeys(language.content_words(text))
    near = dict.fromkeys(node for word in said for node in graph.called(word) if node.person)
    return [node for node in near if any(first_name(name) in said for name in node.names)]


def by_name(query: Query, focus: Focus) -> Query:
    """ "Where does my sister work?" as "Where does Jo work?", which is how the answer was told."""
    names = {node.names[0] for node in focus.nodes if node.names}
    if len(names) != 1 or query.naming is None or query.predicate == "kin":
        return query
    (start, end), name = query.naming, names.pop()
    return replace(query, text=query.text[:start] + name + query.text[end:], naming=None)


def as_told(query: Query, focus: Focus, language: Language) -> str:
    """Someone who talks to the agent has said "I" and "my", where a question has their name."""
    speaking = [n for n in {*focus.named, *focus.nodes} if n.person and n.person.id != focus.asker]
    if len(speaking) != 1:
        return query.text
    names = {form for name in speaking[0].names for form in (name, name.split()[0])}
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    claims = language.claims
    return re.sub(
        rf"(?i)\b(?:{longest_first})(['’]s)?\b",
        lambda name: claims.own if name[1] else claims.oneself,
        query.text,
    )
