"""The export, version 2: the whole memory as JSON lines, which import again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from byname.errors import BynameError
from byname.memchunks import changes, facts, insights, people, reminders, schema, turns
from byname.memchunks.access import OPERATOR
from byname.memchunks.formats.lines import located, numbered
from byname.memchunks.records import (
    MOST_PATIENCE,
    Audience,
    Basis,
    Change,
    Claim,
    Doubt,
    Fact,
    Insight,
    Reminder,
    Reply,
    Role,
    Substance,
    clean_name,
    clean_text,
)
from byname.models.tone import Manner, Tone

VERSION = 2
HEADER = {"type": "byname-export", "version": VERSION}
PAGE = 2000  # turns read at a time

Id = Annotated[str, Field(min_length=1, max_length=300)]
Time = Annotated[AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC))]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PersonRecord(Record):
    type: Literal["person"] = "person"
    id: Id
    name: Annotated[str, AfterValidator(clean_name)]
    role: Literal[Role.MEMBER, Role.GUEST]
    at: Time
    aliases: list[str] = []
    merged_into: Id | None = None
    merged_at: Time | None = None
    patience: Annotated[float, Field(ge=0, le=MOST_PATIENCE)] | None = None


class PrintRecord(Record):
    person_id: Id
    model: str
    vector: list[float]
    at: Time
    used: Time | None = None
    origin: Id | None = None


class VoiceprintRecord(PrintRecord):
    type: Literal["voiceprint"] = "voiceprint"
    seconds: Annotated[float, Field(gt=0)]


class FaceprintRecord(PrintRecord):
    type: Literal["faceprint"] = "faceprint"
    views: Annotated[float, Field(gt=0)]


class TurnRecord(Record):
    type: Literal["turn"] = "turn"
    id: Id
    label: Id
    episode: Id
    speaker: str | None = None  # for people to read
    speaker_id: Id
    origin: Id | None = None
    basis: Basis
    text: Annotated[str, AfterValidator(lambda text: clean_text(text) and text)]
    at: Time
    audience: Audience | None
    substance: Substance
    digested: bool
    hushes: bool
    tone: Tone | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    sounds: tuple[Annotated[str, Field(pattern=r"^[\w ]{1,40}$")], ...] | None = None
    manner: Manner | None = None
    doubt: Doubt | None = None
    claims: list[Claim] = []
    reply: Reply | None = None


class InsightRecord(Record):
    type: Literal["summary", "pattern"]
    insight: Insight


class ReminderRecord(Record):
    type: Literal["reminder"] = "reminder"
    reminder: Reminder


class ChangeRecord(Record):
    """For people and other programs to read. Importing works changes out from the turns."""

    type: Literal["change"] = "change"
    change: Change


class FactRecord(Record):
    """For people and other programs to read. Importing works facts out from the turns' claims."""

    type: Literal["fact"] = "fact"
    speaker: str | None
    subject: str
    predicate: str
    thing: str
    value: str
    holds: bool
    text: str
    at: Time
    when: datetime | None
    until: Time | None
    replaces: str | None  # the value that held before
    sources: list[str]


Records = (
    PersonRecord
    | VoiceprintRecord
    | FaceprintRecord
    | TurnRecord
    | InsightRecord
    | ReminderRecord
    | ChangeRecord
    | FactRecord
)
_RECORD: TypeAdapter[Records] = TypeAdapter(Annotated[Records, Field(discriminator="type")])


def export(db: sa.Connection) -> Iterator[str]:
    yield json.dumps(HEADER)
    for record in _records(db):
        yield record.model_dump_json()
    yield json.dumps({"type": "end"})


def is_export(path: Path) -> bool:
    with closing(numbered(path)) as rows:
        return str(HEADER["type"]) in next((raw for _, raw in rows if raw.strip()), "")[:50]


def read_export(path: Path) -> Iterator[Records]:
    """Raises at the first fault, so read it through once before storing any of it."""
    known: set[str | None] = {None}  # the people, turns and episodes so far
    rows = ((number, raw) for number, raw in numbered(path) if raw.strip())
    number, raw = next(rows)
    with located(path, f"line {number}"):
        if json.loads(raw) not in (HEADER | {"version": n + 1} for n in range(VERSION)):
            raise ValueError("this is from a newer Byname. Upgrade to import it")
    for number, raw in rows:
        if raw.replace(" ", "").strip() == '{"type":"end"}':
            return
        with located(path, f"line {number}"):
            record = _RECORD.validate_json(raw)
            _check(record, known)
        yield record
    raise BynameError(f"{path} stops short, after line {number}. Export the memory again.")


def _check(record: Records, known: set[str | None]) -> None:
    needed = None
    match record:
        case PersonRecord():
            needed = record.merged_into  # who comes first, so merges cannot go round in a circle
        case PrintRecord():
            needed = record.person_id
        case InsightRecord():
            needed = record.insight.episode
        case ReminderRecord():
            needed = record.reminder.turn
    if needed not in known:
        raise ValueError(f"{needed} is not in the lines before this one")
    if isinstance(record, PersonRecord | TurnRecord):
        known |= {record.id, getattr(record, "episode", None)}


def _records(db: sa.Connection) -> Iterator[Records]:
    table = schema.people
    # Whoever was merged into someone comes after them.
    order = (sa.func.coalesce(table.c.merged_at, 1e12).desc(), table.c.at, table.c.id)
    for row in db.execute(sa.select(table).order_by(*order)).mappings():
        yield PersonRecord.model_validate({**row, "aliases": row["aliases"] or []})
    for row in db.execute(sa.select(schema.prints).order_by("id")).mappings():
        kind = FaceprintRecord if row["sense"] == "face" else VoiceprintRecord
        vector, weight = np.frombuffer(row["vector"], "<f4").tolist(), row["weight"]
        yield kind.model_validate({**row, "vector": vector, "seconds": weight, "views": weight})
    names = {person.id: person.name for person in people.everyone(db)}
    last = db.scalar(sa.select(sa.func.max(schema.turns.c.number))) or 0
    pages = [schema.turns.c.number.between(n, n + PAGE - 1) for n in range(0, last + 1, PAGE)]
    for page in pages:
        yield from _turn_records(db, page, names)
    for page in pages:
        firsts = facts.load(db, page, schema.facts.c.first == schema.facts.c.id, order=_AS_TOLD)
        yield from _fact_records(db, firsts, names)
    for one in sorted(insights.load(db, OPERATOR), key=lambda i: (i.episode or "", i.owner)):
        yield InsightRecord(type="summary" if one.episode else "pattern", insight=one)
    for change in changes.load(db, OPERATOR):
        yield ChangeRecord(change=change)
    for reminder in reminders.load(db):
        yield ReminderRecord(reminder=reminder)


_AS_TOLD = (schema.turns.c.number, schema.facts.c.id)


def _turn_records(
    db: sa.Connection, page: turns.Condition, names: Mapping[str, str | None]
) -> Iterator[TurnRecord]:
    said = turns.load(db, page)
    told, replies = facts.of_turns(db, (turn.id for turn in said)), turns.replies_to(db, said)
    rest = sa.select(*schema.turns.c["id", "origin", "manner"]).where(page)
    rows = {row.id: row for row in db.execute(rest)}
    for turn in said:
        yield TurnRecord(
            **vars(turn),
            speaker=names.get(turn.speaker_id),
            origin=rows[turn.id].origin,
            manner=rows[turn.id].manner and turns.manner_of(rows[turn.id].manner),
            claims=[facts.claim_of(fact) for fact in told[turn.id]],
            reply=replies.get(turn.id),
        )


def _fact_records(
    db: sa.Connection, firsts: Sequence[Fact], names: Mapping[str, str | None]
) -> Iterator[FactRecord]:
    ids = [fact.id for fact in firsts]
    sources, before = facts.sources(db, OPERATOR, ids), dict[int, str]()
    for some in turns.batches(filter(None, (fact.replaces for fact in firsts))):
        before |= {one.id: one.value for one in facts.load(db, schema.facts.c.id.in_(some))}
    for fact in firsts:
        shown: dict[str, Any] = vars(fact) | {
            "speaker": names.get(fact.owner),
            "when": fact.starts and datetime.fromtimestamp(fact.starts, fact.at.tzinfo),
            "replaces": before.get(fact.replaces or 0),
            "sources": sources[fact.id],
        }
        yield FactRecord(**shown)
