"""Brings turns into the store: one from a session or a program, or whole files of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from operator import add
from pathlib import Path

from tqdm import tqdm

from byname.memchunks import people, turns
from byname.memchunks.blocks import Entry
from byname.memchunks.formats import export
from byname.memchunks.formats.lines import Line
from byname.memchunks.formats.restore import restore, restore_turns
from byname.memchunks.formats.transcript import read_transcript
from byname.memchunks.records import Audience, Basis, Person, Reply, Role, Speaker, Substance, Turn
from byname.memchunks.turns import NewTurn, Thread
from byname.processes.retrieval.reading import is_private, read_turn
from byname.processes.store import Store

BATCH = 2048  # turns to a transaction, which a live session then waits a tenth of a second for
ONE_EPISODE = 86_400  # seconds, within which lines with one `episode` are one


@dataclass(frozen=True)
class Imported:
    added: int = 0
    known: int = 0  # turns that were there already
    waiting: int = 0  # for the operator to say whose they are

    def __add__(self, other: "Imported") -> "Imported":
        return Imported(*map(add, astuple(self), astuple(other)))


def new_turn(
    store: Store, turn: Turn, thread: Thread, entry: Entry, label: str | None = None
) -> NewTurn:
    """Until it is digested, the plain reading of its words says whether it tells anything."""
    language = store.language
    tells = turn.speaker.basis is not Basis.DOUBTFUL and any(
        language.told(sentence) for sentence in language.sentences(turn.text)
    )
    return NewTurn(turn, thread, entry, Substance.TELLS if tells else Substance.NONE, label)


def add_turn(store: Store, turn: Turn, *, private: bool) -> str:
    """A program's turn. Returns its episode."""
    (entry,) = store.indexer.entries([turn.text])
    new = new_turn(store, turn, Thread("library", store.settings.agent.timing.dialog_gap), entry)
    with store.database.write() as db:
        store.indexer.admit(db)
        return turns.add_turns(db, [replace(new, audience=Audience.PRIVATE) if private else new])[0]


def sounds_private(store: Store, text: str) -> bool:
    return is_private(text, read_turn(text, store.reader, store.language), store.language)


def import_texts(
    store: Store,
    paths: Sequence[Path],
    start: datetime | None,
    person: str | None,
    episodes: dict[str, None],
) -> Imported:
    """Every file is read through first, so a fault in any of them leaves the store as it was.

    Adds to `episodes` those that are to be digested.
    """
    exports = [path for path in paths if export.is_export(path)]
    sizes = [sum(isinstance(r, export.TurnRecord) for r in export.read_export(p)) for p in exports]
    files = [read_transcript(path, start, person) for path in paths if path not in exports]
    names = dict.fromkeys(line.speaker for lines in files for line in lines if line.speaker)
    with store.database.read() as db:
        known = [person for person in people.everyone(db) if person.role is Role.MEMBER]
    for name in names:
        people.called(known, name)  # raises if that could be two people
    store.indexer.catch_up()
    total = Imported()
    size = sum(sizes) + sum(map(len, files))
    with tqdm(desc="Import", total=size, unit=" turns", delay=2, disable=None) as progress:
        for path in exports:
            total += _restore(store, export.read_export(path), progress.update)
        with store.database.write() as db:
            speakers = {n: people.vouch(db, n, datetime.now(UTC), member=True) for n in names}
        for lines in files:
            for batch in turns.batches(lines, BATCH):
                total += _add(store, batch, speakers, episodes)
                progress.update(len(batch))
    return total


def _add(
    store: Store, lines: list[Line], speakers: dict[str, Person], episodes: dict[str, None]
) -> Imported:
    with store.database.read() as db:
        there = turns.by_id(db, (line.key for line in lines))
    episodes |= {turn.episode: None for turn in there if not turn.digested}
    known = {turn.id for turn in there}
    fresh = [line for line in lines if line.key not in known]
    gap, new = store.settings.agent.timing.dialog_gap, []
    for line, entry in zip(
        fresh, store.indexer.entries([line.text for line in fresh]), strict=True
    ):
        unknown = Speaker(Person(line.key), Basis.NEW)
        speaker = Speaker(speakers[line.speaker], Basis.OPERATOR) if line.speaker else unknown
        thread = Thread(f"file {line.episode or ''}", ONE_EPISODE if line.episode else gap)
        turn = Turn(line.key, speaker, line.text, line.at)
        new.append(new_turn(store, turn, thread, entry, line.label))
    if new:
        with store.database.write() as db:
            store.indexer.admit(db)
            episodes |= dict.fromkeys(turns.add_turns(db, new))
            answered = (line for line in fresh if line.reply)
            turns.add_replies(
                db, [Reply(a.key, a.reply, False, Audience.PRIVATE) for a in answered]
            )
    return Imported(len(fresh), len(lines) - len(fresh))


def _restore(
    store: Store, records: Iterable[export.Records], advance: Callable[[int], object]
) -> Imported:
    total = Imported()
    for are_turns, some in groupby(records, lambda one: isinstance(one, export.TurnRecord)):
        for batch in turns.batches(some, BATCH // 4):
            if not are_turns:
                with store.database.write() as db:
                    for record in batch:
                        restore(db, record)
                continue
            with store.database.read() as db:
                there = turns.stored(db, (record.id for record in batch))
            fresh = [record for record in batch if record.id not in there]
            entries = store.indexer.entries([record.text for record in fresh])
            with store.database.write() as db:
                store.indexer.admit(db)
                restore_turns(db, fresh, entries, store.language)
            total += Imported(len(fresh), len(batch) - len(fresh))
            advance(len(batch))
    return total
