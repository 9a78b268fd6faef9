"""What a search, and all that is known of a person, look like to a program."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from byname.configs.language import words
from byname.errors import BynameError
from byname.memchunks import changes, evidence, facts, insights, people, schema
from byname.memchunks.access import Company
from byname.memchunks.accounts import Account
from byname.memchunks.graph import Node
from byname.memchunks.mentions import SPEAKER, Step, parsed
from byname.memchunks.queries import is_about
from byname.memchunks.records import Aspect, Audience, Change, Fact, Person
from byname.memchunks.search import Find, Found
from byname.models.reader import Act, Reading
from byname.models.tone import Tone
from byname.processes.retrieval.answering import Asking, as_question
from byname.processes.retrieval.inquiring import inquire
from byname.processes.retrieval.intent import intent_of
from byname.processes.retrieval.reading import read_turn
from byname.processes.store import Store


@dataclass(frozen=True)
class Known:
    """A fact. One that fits no predicate has only its `text`."""

    subject: str
    predicate: str
    value: str
    holds: bool
    text: str
    speaker: str | None
    at: datetime
    when: datetime | None  # for an event
    until: datetime | None  # when it was replaced
    private: bool
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Hit:
    text: str
    speaker: str | None
    at: datetime
    sources: tuple[str, ...]
    current: bool  # or all that it says has been replaced
    facts: tuple[Known, ...]
    tone: Tone | None
    sounds: tuple[str, ...]


@dataclass(frozen=True)
class Recollection:
    query: str
    hits: tuple[Hit, ...]
    answer: str | None  # what code has worked out: a count, a date, a change, or "Which Sam?"


@dataclass(frozen=True)
class Profile:
    name: str
    person: Person | None  # None for someone who has only been spoken of
    names: tuple[str, ...]
    relations: tuple[tuple[str, str], ...]  # what another is to them, and who
    facts: tuple[Known, ...]
    history: tuple[Known, ...]
    patterns: tuple[str, ...]
    changes: tuple[Change, ...]  # of tone and of surroundings, oldest first
    patience: float  # seconds by which the agent waits longer for them than for most


def recollect(
    store: Store, text: str, company: Company | None, most: int, at: datetime
) -> Recollection:
    asking, language = Asking.by(store, company, at, asked=True), store.language
    # Until there are facts, the reader has no graph or predicate to point to: only a tally.
    read = store.mirror.has_facts or store.mirror.has_heard
    read = read or not language.search.tallying.isdisjoint(words(text))
    readings = read_turn(text, store.reader, language) if read else [Reading(text, Act.ASK, False)]
    query = as_question(intent_of(text, readings, at, language).query)
    found, account = asking.find(query, most), inquire(query, asking)
    if account:
        return _accounted(text, account, found, most, asking)
    finds, computed = list(found.finds), asking.tally(found)
    if computed and computed.turns:
        with store.database.read() as db:
            told = facts.of_turns(db, (turn.id for turn in computed.turns), asking.scope)
        picked = {turn.id: Find(turn, told[turn.id], 0, 0) for turn in computed.turns}
        finds = [*picked.values(), *(find for find in finds if find.turn.id not in picked)][:most]
    answer = computed.line.text if computed else _which(found, asking)
    return Recollection(text, tuple(_hits(finds, asking)), answer)


def _accounted(
    text: str, account: Account, found: Found, most: int, asking: Asking
) -> Recollection:
    """A tone or a sound picks its turns outright. With neither, the search's follow them."""
    with asking.store.database.read() as db:
        told = facts.of_turns(db, (turn.id for turn in account.turns), asking.scope)
    finds = {turn.id: Find(turn, told[turn.id], 0, 0) for turn in account.turns}
    inquiry = found.query.inquiry
    if (
        inquiry
        and inquiry.asks in (Aspect.WORDS, Aspect.SPEAKER)
        and not (inquiry.tone or inquiry.sound)
    ):
        finds |= {find.turn.id: find for find in found.finds}
    hits = tuple(_hits([*finds.values()][:most], asking))
    return Recollection(text, hits, " ".join(line.text for line in account.lines))


def describe(store: Store, name: str, company: Company | None, at: datetime) -> Profile:
    asking, mirror = Asking.by(store, company, at, asked=True), store.mirror
    person = people.called(mirror.people.values(), name)
    with mirror.reading() as db:
        graph = mirror.graph(db, asking.scope)
        nodes = [p.node for p in graph.resolve(person.id, ())] if person else []
        nodes = nodes or [
            p.node for p in graph.resolve(asking.wording.listener or "", (Step(name=name),))
        ]
        nodes = [node for node in nodes if node.names]
        if not nodes:
            raise BynameError(f"Nobody is called {name}. `byname people list` has the names.")
        mentions = {said: since for node in nodes for said, since in node.mentions.items()}
        told = facts.load(db, facts.spoken_as(mentions), scope=asking.scope)
        told = [fact for fact in told if is_about(fact, mentions)]
        patterns = insights.patterns(db, asking.scope, [person.id] if person else [])
        theirs = schema.changes.c.speaker_id == (person.id if person else "")
        changed = changes.load(db, asking.scope, theirs)
        patience = people.patience(db, person) if person else 0
    known = _known(list({fact.first: fact for fact in told}.values()), asking)
    return Profile(
        nodes[0].names[0],
        nodes[0].person,
        tuple(dict.fromkeys(own for node in nodes for own in node.names)),
        tuple(dict.fromkeys(pair for node in nodes for pair in _relations(node, asking))),
        tuple(one for one in known if not one.until),
        tuple(one for one in known if one.until),
        tuple(one.text for one in patterns),
        tuple(changed),
        patience,
    )


def _which(found: Found, asking: Asking) -> str | None:
    name = evidence.shared_name(found)
    rivals = evidence.namesakes(found) if name else []
    return asking.which(name, rivals) if rivals else None


def _hits(finds: Sequence[Find], asking: Asking) -> Iterator[Hit]:
    """A fact that was told several times is one hit, with all of its sources."""
    told = [fact for find in finds for fact in find.facts]
    known = dict(zip(told, _known(told, asking), strict=True))
    seen = set()
    for find in finds:
        turn, own = find.turn, [known[fact] for fact in find.facts]
        same = frozenset(fact.first for fact in find.facts)
        if not same or same not in seen:
            seen.add(same)
            again = (
                [s for s in own[0].sources if all(s in one.sources for one in own)] if own else []
            )
            sources = tuple(dict.fromkeys([turn.label, *again]))
            current = not own or any(one.until is None for one in own)
            speaker = _name(turn.speaker_id, asking)
            yield Hit(
                turn.text,
                speaker,
                turn.at,
                sources,
                current,
                tuple(own),
                turn.tone,
                turn.sounds or (),
            )


def _known(told: Sequence[Fact], asking: Asking) -> list[Known]:
    if not told:
        return []
    with asking.store.database.read() as db:
        sources = facts.sources(db, asking.scope, {fact.first for fact in told})
    return [_shown(fact, tuple(sources[fact.first]), asking) for fact in told]


def _shown(fact: Fact, sources: tuple[str, ...], asking: Asking) -> Known:
    speaker, table = _name(fact.owner, asking), asking.store.language.wording
    subject = speaker or table.someone
    for relation, name in parsed(fact.subject):
        subject = name or f"{table.whose.format(name=subject)} {relation}"
    plain = fact.predicate in ("kin", "value")
    when, until = (
        t and datetime.fromtimestamp(t, fact.at.tzinfo) for t in (fact.starts, fact.until)
    )
    return Known(
        subject,
        fact.thing if plain else f"{fact.thing} {fact.predicate}".strip(),
        speaker or table.someone if fact.value == SPEAKER else fact.value,
        fact.holds,
        fact.text,
        speaker,
        fact.at,
        when or None,
        until or None,
        fact.audience is Audience.PRIVATE,
        sources,
    )


def _relations(node: Node, asking: Asking) -> Iterator[tuple[str, str]]:
    for edge in node.edges:
        if edge.target.names:
            words = asking.store.language.kin.get(edge.relation.kind, {})
            usual = words.get(edge.target.variant) or words.get("") or [edge.relation.kind]
            stated = edge.link.relation if edge.link and not edge.inverse else None
            stated = stated if stated in usual or not words else None  # not "brothers"
            yield stated or usual[0].replace("_", " "), edge.target.names[0]


def _name(person_id: str, asking: Asking) -> str | None:
    person = asking.wording.people.get(person_id)
    return person.name if person else None
