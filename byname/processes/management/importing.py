"""`import`: sorts files into text and recordings, and remembers both through the same jobs."""

import mimetypes
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from byname.errors import BynameError
from byname.memchunks import people
from byname.memchunks.formats.transcript import SUFFIXES
from byname.memchunks.jobs import Kind
from byname.memchunks.records import clean_name
from byname.processes.management import work
from byname.processes.management.intake import Imported, import_texts
from byname.processes.store import Store


def import_files(
    store: Store,
    paths: Sequence[Path],
    start: datetime | None,
    person: str | None,
    wearer: str | None,
    *,
    raw: bool,
) -> Imported:
    recordings, episodes = [path for path in paths if _is_recording(path)], dict[str, None]()
    texts = [path for path in paths if path not in recordings]
    if wearer and not recordings:
        raise BynameError("A wearer is for audio and video. These files name their own speakers.")
    if wearer and person and clean_name(wearer).casefold() == clean_name(person).casefold():
        raise BynameError("The wearer and the person whom they talk to cannot be the same.")
    total = Imported()
    if recordings:
        # Only now, since a memory of text needs no audio stack.
        from byname.memchunks.formats.media import probe
        from byname.processes.management.recorded import Recorded

        found = [probe(path) for path in recordings]
        if silent := next((media for media in found if not media.sound), None):
            raise BynameError(f"{silent.path} has no sound in it.")
        _ = store.hearing, store.community  # so that a missing model stores nothing
    total += import_texts(store, texts, start, person, episodes)
    if recordings:
        with store.database.write() as db:
            now = datetime.now(UTC)
            named = [people.vouch(db, n, now, member=True) if n else None for n in (wearer, person)]
        for media in found:
            total += Recorded(store, media, start, *named).run(episodes)
    if not raw:
        work.run_now(store, Kind.DIGEST, episodes)
    return total


def _is_recording(path: Path) -> bool:
    """By its name, or else by a zero byte early on, which no UTF-8 text has."""
    if path.suffix.lower() == ".byname":
        raise BynameError(f"{path} is a session. Use `byname replay --rerun --remember` on it.")
    if path.suffix.lower() in SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        kind = mimetypes.guess_type(path.name)[0] or ""
        return kind.startswith(("audio/", "video/", "image/")) or b"\0" in file.read(4096)
