"""`replay`."""

import asyncio
import json
import logging
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from byname.cli.options import AsJson, AsName, At, Config, parse_at
from byname.cli.printer import Printer
from byname.configs.settings import DEFAULT_PROFILE, Settings, data_folder, load_settings
from byname.errors import BynameError
from byname.memchunks.formats import transcript
from byname.memchunks.formats.lines import Line
from byname.memchunks.formats.media import MediaFile, probe, read_audio, read_frames
from byname.memory import Memory, scratch_memory
from byname.models.arrays import Audio
from byname.processes.messages import News
from byname.runtime.agent import open_agent
from byname.runtime.audio import wav_writer
from byname.runtime.clock import RealClock, VirtualClock
from byname.runtime.recording import RELEASE, Recording
from byname.runtime.replay import differences, recorded_news, reproduce, write_played
from byname.runtime.session import Session
from byname.runtime.stage import Stage
from byname.runtime.timeline import draw

log = logging.getLogger(__name__)

LONGEST_TIMELINE = timedelta(hours=4)  # for a transcript that is played aloud, gaps and all

Script = MediaFile | list[Line] | Recording  # media, a transcript or a recording's input


def replay(
    file: Annotated[Path, Argument(help="A session recording, audio, video or a transcript.")],
    at: At = None,
    name: AsName = None,
    remember: Annotated[bool, Option("--remember", help="Keep what is said.")] = False,
    realtime: Annotated[bool, Option("--realtime", help="Run at the pace of life.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Run today's models on a recording.")] = False,
    out: Annotated[Path | None, Option(metavar="WAV", help="Write what was played.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Draw the timeline.")] = None,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Play a file to the agent, which answers."""
    settings = load_settings(config)
    if any(output and output.exists() and output.samefile(file) for output in (out, html)):
        raise BynameError(f"That would overwrite {file}. Choose another name for the output.")
    script, started = _read(file, at, aloud=bool(out or realtime))
    recording = script if isinstance(script, Recording) else None
    if rerun and not recording:
        raise BynameError(
            "--rerun needs a session recording, from `serve` or `talk` with --record."
        )
    if recording and not rerun and (remember or realtime or at):
        raise BynameError("--remember, --realtime and --at need --rerun to apply to a recording.")
    if name and not isinstance(script, MediaFile):
        raise BynameError("--as is for audio and video. This file names its own speakers.")

    printer = Printer(settings.agent.name, as_json=as_json)
    with ExitStack() as stack:
        write = stack.enter_context(wav_writer(out)) if out else None
        if recording and not rerun:
            _reproduce(recording, Printer(recording.setup.rules.name, as_json=as_json), write)
        else:
            as_of = recording.setup.started if recording else None
            memory = (
                None
                if remember
                else stack.enter_context(scratch_memory(settings, data_folder(), as_of))
            )
            record = (
                Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
                if html or rerun
                else None
            )
            asyncio.run(
                _Run(settings, memory, started, name, realtime, write, record).play(script, printer)
            )
            if recording and record:
                _compare(recording, Recording(record), as_json)
            recording = Recording(record) if record else None
        if html and recording:
            html.write_text(draw(recording), encoding="utf-8")
    raise Exit(int(printer.troubled))


def _read(file: Path, at: str | None, *, aloud: bool) -> tuple[Script, datetime]:
    """What the file holds and when it begins. A bad one is refused before any model loads."""
    start = parse_at(at)
    if Recording.is_at(file):
        recording = Recording(file)
        return recording, start or recording.setup.started
    if file.suffix.lower() not in transcript.SUFFIXES:
        media = probe(file)
        next(read_frames(file) if media.pictures and not media.sound else read_audio(file), None)
        return media, start or datetime.now().astimezone()
    lines = transcript.read_transcript(file, start)
    if aloud and lines[-1].at - lines[0].at > LONGEST_TIMELINE:
        raise BynameError(
            f"{file} spans over four hours, which is too long for --out or --realtime."
        )
    return lines, lines[0].at


@dataclass(frozen=True)
class _Run:
    settings: Settings
    memory: Memory | None  # None for the stored one
    started: datetime
    name: str | None
    realtime: bool
    write: Callable[[Audio], None] | None
    record: Path | None

    async def play(self, script: Script, tell: Callable[[News], None]) -> None:
        hears = not isinstance(script, list)
        speaks = hears or self.realtime or self.write is not None
        sees = isinstance(script, MediaFile) and script.pictures
        sees = sees or (isinstance(script, Recording) and script.setup.face_thresholds is not None)
        async with open_agent(
            self.settings, self.memory, hears=hears, speaks=speaks, sees=sees, warm=self.realtime
        ) as agent:
            person = agent.memory.vouch(self.name) if self.name else None
            clock = RealClock() if self.realtime else VirtualClock()
            async with Session(
                agent, clock, tell, started=self.started, record=self.record
            ) as session:
                stage = Stage(session, self.write)
                match script:
                    case MediaFile():
                        await stage.play_media(script, person)
                    case Recording():
                        await stage.play_recorded(script)
                    case _:
                        await stage.play_transcript(script, agent.memory)


def _reproduce(
    recording: Recording, printer: Printer, write: Callable[[Audio], None] | None
) -> None:
    ours = recording.release == RELEASE
    for news in reproduce(recording) if ours else recorded_news(recording):
        printer(news)
    if ours:
        log.info("Every decision came out as it was recorded.")
    else:
        log.info("Byname %s recorded this, so its decisions are shown as made.", recording.release)
    if write:
        write_played(recording, write)


def _compare(recorded: Recording, rerun: Recording, as_json: bool) -> None:
    found = list(differences(list(recorded_news(recorded)), list(recorded_news(rerun))))
    for one in found:
        if as_json:
            print(json.dumps({"type": "difference", **asdict(one)}))
        else:
            changes = [
                *(f"- {line}" for line in one.recorded),
                *(f"+ {line}" for line in one.rerun),
            ]
            print(f"\nAt {one.at:.1f} s:", *changes, sep="\n")
    log.info("Places where today's models differ from the recording: %d.", len(found))
