"""`import`, `recall`, `forget`, `digest` and `export`."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from byname.cli.options import AsJson, At, Config, parse_at
from byname.cli.printer import aside, counted, print_json, print_line, print_turn
from byname.configs.settings import DEFAULT_PROFILE
from byname.errors import BynameError
from byname.memchunks.forgetting import Erasure
from byname.memory import MOST_HITS, Memory
from byname.processes.retrieval.recollection import Recollection

SHOWN = 20  # turns that `forget` lists


def import_files(
    files: Annotated[list[Path], Argument(help="Audio, video, transcripts, captions or exports.")],
    at: At = None,
    person: Annotated[
        str | None, Option(metavar="NAME", help="Who speaks, or whom the wearer talks to.")
    ] = None,
    wearer: Annotated[
        str | None, Option(metavar="NAME", help="Whose microphone made the recording.")
    ] = None,
    raw: Annotated[
        bool, Option("--raw", help="Store and index, and leave the facts for later.")
    ] = False,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Remember files of talk, without answering."""
    start = parse_at(at)
    with Memory(config=config) as memory:
        before = memory.people()
        imported = memory.import_files(*files, at=start, person=person, wearer=wearer, raw=raw)
        new = [str(one.name) for one in memory.people() if one not in before]
    if as_json:
        print_json(imported)
    else:
        known = f" {counted(imported.known, 'turn')} had been already." * bool(imported.known)
        print(f"Imported {counted(imported.added, 'turn')}.{known}")
        if new:
            print_line(f"New here: {', '.join(new)}.")
        if imported.waiting:
            print(f"{counted(imported.waiting, 'turn')} in doubt: see `byname jobs review`.")


def recall(
    query: Annotated[str, Argument(help="A question, or - to read one a line.")],
    name: Annotated[
        str | None, Option("--as", metavar="NAME", help="See only what they may.")
    ] = None,
    k: Annotated[int, Option("-k", min=1, max=MOST_HITS, help="The most hits.")] = 10,
    at: Annotated[str | None, Option(metavar="TIME", help="When it is asked.")] = None,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Search the memory."""
    now = parse_at(at)
    with Memory(config=config) as memory:
        for text in _queries() if query == "-" else [query]:
            found = memory.recall(text, asker=name, k=k, at=now)
            if as_json:
                print_json(found)
            else:
                _print_hits(found, heading=query == "-")


def forget(
    person: Annotated[str | None, Option(metavar="NAME", help="Them, and all they said.")] = None,
    about: Annotated[str | None, Option(metavar="TEXT", help="Each turn with these words.")] = None,
    turn: Annotated[list[str] | None, Option(metavar="ID", help="This turn.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Show what will go, then erase it for good."""
    with Memory(config=config) as memory:
        erasure = memory.erasure(person=person, about=about, turns=turn or ())
        found = _print_erasure(erasure, memory)
        if found and not (yes or _agrees()):
            print("Nothing was erased. Answer yes, or pass --yes.", file=sys.stderr)
            raise Exit(1)
        memory.erase(erasure)
        print("Erased." if found else "Nothing matches.")
        if erasure.person:
            print("What others said of them stays. --about erases that.")


def digest(config: Config = DEFAULT_PROFILE) -> None:
    """Run every queued job, and reconsolidate now."""
    with Memory(config=config) as memory:
        memory.digest()
        if failed := [job for job in memory.jobs() if job.state == "failed"]:
            raise BynameError(f"{counted(len(failed), 'job')} failed earlier: see `byname jobs`.")
    print("The memory is up to date.")


def export(config: Config = DEFAULT_PROFILE) -> None:
    """Print the whole memory as JSON lines, which `import` reads."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with Memory(config=config) as memory:
        memory.export(sys.stdout)


def _queries() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    return (line.strip() for line in sys.stdin if line.strip())


def _print_hits(found: Recollection, *, heading: bool) -> None:
    if heading:
        print_line(f"? {found.query}")
    if found.answer or not found.hits:
        print_line(found.answer or "Nothing found.")
    for hit in found.hits:
        text = hit.text + aside(hit.tone, hit.sounds) + " (no longer so)" * (not hit.current)
        print_turn(hit.at, hit.speaker, text, hit.sources[0])


def _print_erasure(erasure: Erasure, memory: Memory) -> bool:
    """Whether there is anything."""
    names = {person.id: person.name for person in memory.people()}
    recordings = memory.store.forgetting.recordings(erasure)
    if erasure.person:
        print_line(f"{erasure.person.name}, and their voice and face")
    for turn in erasure.turns[:SHOWN]:
        print_turn(turn.at, names.get(turn.speaker_id), turn.text, turn.label)
    if len(erasure.turns) > SHOWN:
        print(f"and {counted(len(erasure.turns) - SHOWN, 'more turn')}")
    for reminder in erasure.reminders:
        print_line(f"The reminder: {reminder.text}")
    if erasure.replies:
        print(f"Replies that repeat any of it: {len(erasure.replies)}")
    for path in recordings:
        print_line(f"All of the recording {path}")
    return bool(
        erasure.person or erasure.turns or erasure.reminders or erasure.replies or recordings
    )


def _agrees() -> bool:
    print("Erase all of this for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
