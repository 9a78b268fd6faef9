"""Digests an episode: classifies its new turns, and finds their facts, summaries and changes.

Every model runs first. Then one transaction ends the job and stores all that came of it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from byname.memchunks import changes, corrections, facts, insights, jobs, schema, turns
from byname.memchunks.changes import OBSERVED
from byname.memchunks.mentions import Mention, parsed
from byname.memchunks.records import Audience, Basis, Claim, StoredTurn, Substance
from byname.models.dialog import as_text
from byname.models.reader import Act, Reading
from byname.processes.management.claims import claims
from byname.processes.management.secrecy import NEIGHBOURS, hushed, tainted
from byname.processes.retrieval.intent import ORDERS
from byname.processes.retrieval.reading import People, is_private, read_turn
from byname.processes.store import Store


@dataclass(frozen=True)
class _Antecedent:
    """Whom a speaker last spoke of, and where."""

    mention: Mention
    turn: StoredTurn


def digest(store: Store, job: jobs.Job, give_way: Callable[[], None]) -> None:
    with store.database.read() as db:
        pending = turns.undigested(db, job.subject)
        around = _around(db, pending)
        spoken_of = _antecedents(db, around, pending, store.settings.agent.timing.dialog_gap)
    digested, told = [], []
    for turn in pending:
        give_way()
        readings = read_turn(turn.text, store.reader, store.language)
        found = list(_claims(store, turn, readings, spoken_of))
        told += [(turn, claim) for claim in found]
        digested.append(_classified(turn, readings, found, store))
    give_way()
    around = list(({turn.id: turn for turn in around} | {t.id: t for t in digested}).values())
    unmarked = {t.id for t in pending} - {turn.id for turn, claim in told if claim.predicate}
    private = hushed(around, unmarked, store.language)
    with store.database.write() as db:
        jobs.finish(db, job)
        turns.classify(db, digested)
        changed = facts.remove(db, [turn.id for turn in pending])
        facts.settle(db, changed + facts.add(db, told, store.language), store.language)
        corrections.make_private(db, turns.by_id(db, {*private, *tainted(db, pending)}))
        insights.summarise(db, job.subject)
        changes.record(db, turns.load(db, schema.turns.c.episode_id == job.subject, OBSERVED))
        tellers = {turn.speaker_id for turn, _ in told}
        jobs.add(db, jobs.Kind.RECONSOLIDATE, tellers, after=store.settings.agent.timing.dialog_gap)
        if turns.undigested(db, job.subject):
            jobs.add(db, jobs.Kind.DIGEST, [job.subject])


def _around(db: sa.Connection, pending: Sequence[StoredTurn]) -> list[StoredTurn]:
    numbers = {t.number + step for t in pending for step in range(-NEIGHBOURS, NEIGHBOURS + 1)}
    return turns.by_number(db, sorted(numbers))


def _antecedents(
    db: sa.Connection, around: Sequence[StoredTurn], pending: Sequence[StoredTurn], gap: float
) -> dict[str, _Antecedent]:
    """ "She" can outlast the silence that ends a spoken dialog."""
    earlier = [
        turn
        for first in pending[:1]
        for turn in around
        if turn.number < first.number
        and (turn.episode == first.episode or 0 <= (first.at - turn.at).total_seconds() < gap)
    ]
    told, found = facts.of_turns(db, (turn.id for turn in earlier)), {}
    for turn in earlier:
        for fact in told[turn.id]:
            named = f"/{fact.thing}={fact.value}" if fact.predicate == "kin" else ""
            if mention := parsed(fact.subject + named):
                found[turn.speaker_id] = _Antecedent(mention, turn)
    return found


def _claims(
    store: Store, turn: StoredTurn, readings: list[Reading], spoken_of: dict[str, _Antecedent]
) -> Iterator[Claim]:
    """Doubt about who spoke never becomes a fact."""
    if turn.basis is Basis.DOUBTFUL:
        return
    for reading in readings:
        tells = reading.act is Act.TELL
        if store.extractor and tells:
            instructions = store.language.prompts.extraction
            reading = store.extractor.mark(reading, instructions, as_text(reading.sentence))
        last = spoken_of.get(turn.speaker_id)
        last = last if last and turn.number - last.turn.number <= NEIGHBOURS else None
        people = People(reading, store.language, last.mention if last else None)
        leans = last and last.turn is not turn and people.has_pronoun()
        for claim in claims(people, turn.at) if tells else ():
            yield replace(claim, antecedent=last.turn.id) if last and leans else claim
        if mention := people.mention(people.principal()):
            spoken_of[turn.speaker_id] = _Antecedent(mention, turn)


def _classified(
    turn: StoredTurn, readings: list[Reading], found: list[Claim], store: Store
) -> StoredTurn:
    acts = {reading.act for reading in readings}
    stated = (one for one in readings if store.language.told(one.sentence))
    chats = turn.substance is not Substance.NONE and any(one.act not in ORDERS for one in stated)
    private = is_private(turn.text, readings, store.language)
    return replace(
        turn,
        audience=Audience.PRIVATE if private else Audience.HOUSEHOLD,
        substance=Substance.TELLS if found else Substance.CHAT if chats else Substance.NONE,
        hushes=Act.HUSH in acts,
    )
