"""Puts an export's records into the store. What is there already is left as it is."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from byname.configs.language import Language
from byname.memchunks import (
    changes,
    facts,
    insights,
    jobs,
    people,
    prints,
    reminders,
    schema,
    state,
    turns,
)
from byname.memchunks.access import OPERATOR
from byname.memchunks.blocks import Entry
from byname.memchunks.formats import export
from byname.memchunks.records import (
    Audience,
    Faceprint,
    Observation,
    Person,
    Speaker,
    Turn,
    Voiceprint,
)
from byname.memchunks.turns import NewTurn, Thread


def restore(db: sa.Connection, record: export.Records) -> None:
    match record:
        case export.PersonRecord(at=at, merged_at=merged_at):
            times = {"at": at.timestamp(), "merged_at": merged_at and merged_at.timestamp()}
            db.execute(insert(schema.people).on_conflict_do_nothing(), dict(record) | times)
            state.changed(db, links=True)
        case export.VoiceprintRecord():
            _restore_print(db, record, Voiceprint(tuple(record.vector), record.seconds))
        case export.FaceprintRecord():
            _restore_print(db, record, Faceprint(tuple(record.vector), record.views))
        case export.InsightRecord(insight=insight):
            table = schema.insights
            theirs = (table.c.episode_id == insight.episode, table.c.speaker_id == insight.owner)
            there = insights.load(db, OPERATOR, *theirs)
            # Its turns may have been made private here since they were exported.
            sources = turns.by_id(db, insight.sources)
            stands = insight.audience is Audience.PRIVATE or all(
                turn.audience is Audience.HOUSEHOLD for turn in sources
            )
            if stands and not (there if insight.episode else insight in there):
                insights.add(db, [insight])
        case export.ReminderRecord(reminder=reminder):
            reminders.add(db, reminder)


def _restore_print(db: sa.Connection, record: export.PrintRecord, one: prints.Print) -> None:
    table, owner = schema.prints, people.successor(db, record.person_id)
    row = prints.row(owner, record.model, one, record.at) | {"origin": record.origin}
    row |= {"used": record.used.timestamp()} if record.used else {}
    same = (table.c.vector == row["vector"], sa.func.abs(table.c.at - row["at"]) < 1e-3)
    if not db.scalar(sa.select(sa.exists().where(table.c.person_id == owner, *same))):
        db.execute(sa.insert(table), row)


def restore_turns(
    db: sa.Connection,
    records: Sequence[export.TurnRecord],
    entries: Sequence[Entry],
    language: Language,
) -> None:
    """The records are of turns that the store lacked a moment ago."""
    there = turns.stored(db, (record.id for record in records))
    fresh = {r.id: (r, e) for r, e in zip(records, entries, strict=True) if r.id not in there}
    owners = {one: people.successor(db, one) for one in {r.speaker_id for r in records}}
    episodes = turns.add_turns(
        db,
        [
            NewTurn(
                Turn(r.id, Speaker(Person(owners[r.speaker_id]), r.basis), r.text, r.at),
                Thread(r.episode, float("inf"), r.episode),
                entry,
                r.substance,
                None if r.label == r.id else r.label,
                r.audience,
                r.origin,
                Observation(r.tone, r.confidence, r.sounds, r.manner),
                r.doubt,
            )
            for r, entry in fresh.values()
        ],
    )
    stored = [(turn, fresh[turn.id][0]) for turn in turns.by_id(db, fresh)]
    turns.classify(db, [replace(turn, hushes=r.hushes) for turn, r in stored if r.digested])
    claims = ((turn, claim) for turn, record in stored for claim in record.claims)
    facts.settle(db, facts.add(db, claims, language), language)
    turns.add_replies(db, [replace(r.reply, turn=turn.id) for turn, r in stored if r.reply])
    changes.record(db, [turn for turn, _ in stored])
    for episode in episodes:
        if not turns.undigested(db, episode) and (job := jobs.find(db, jobs.Kind.DIGEST, episode)):
            jobs.finish(db, job)
