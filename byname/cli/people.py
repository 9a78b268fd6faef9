"""`people enrol`, `identify` and `list`."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from byname.cli.options import AsJson, Config
from byname.configs.settings import DEFAULT_PROFILE, load_settings
from byname.errors import BynameError
from byname.memchunks.people import blend
from byname.memory import Memory
from byname.models.activity import Silero
from byname.models.loading import Loader
from byname.processes.retrieval.voices import SHORTEST_TO_ENROL
from byname.runtime import speech

app = typer.Typer(help="The people whom Byname knows.", no_args_is_help=True, rich_markup_mode=None)

Files = Annotated[list[Path], typer.Argument(help="Audio or video, of one person each.")]


@app.command()
def enrol(name: str, files: Files, config: Config = DEFAULT_PROFILE) -> None:
    """Learn a member's voice from recordings."""
    settings = load_settings(config)
    activity, voiceprints = Silero(), Loader(settings).voiceprints()
    found = []
    for file in files:
        if (voice := speech.voiceprint_of(file, activity, voiceprints)) is None:
            raise BynameError(f"{file} has no speech in it, so nobody was enrolled.")
        found.append(voice)
    template = blend(found)
    if template.seconds < SHORTEST_TO_ENROL:
        raise BynameError(f"Enrolment needs {SHORTEST_TO_ENROL} s of speech, and ten is better.")
    with closing(Memory(settings)) as memory:
        person = memory.enrol(name, voiceprints.name, found)
    print(f"Enrolled {person.name} from {template.seconds:.1f} s of speech.")


@app.command()
def identify(files: Files, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Say whose voice is in each file."""
    settings = load_settings(config)
    activity, voiceprints = Silero(), Loader(settings).voiceprints()
    with closing(Memory(settings)) as memory:
        templates = memory.templates(voiceprints.name)
    unread = 0
    for file in files:
        try:
            voice = speech.voiceprint_of(file, activity, voiceprints)
        except BynameError as error:
            print(f"byname: {error}", file=sys.stderr)
            unread += 1
            continue
        match, score = speech.identify(voice, templates, voiceprints.thresholds)
        name = match.person.name if match else None
        line = {"file": str(file), "person": name, "score": score}
        print(json.dumps(line) if as_json else f"{file}: {name or 'unknown'} ({score:.2f})")
    raise typer.Exit(int(unread > 0))


@app.command("list")
def list_people(as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """List everyone who is stored."""
    settings = load_settings(config)
    with closing(Memory(settings)) as memory:
        people, templates = memory.people(), memory.templates(settings.models.voiceprint)
    if not people and not as_json:
        print("Nobody yet. Say your name to the agent, or use `byname people enrol`.")
    for person in people:
        seconds = round(templates[person].seconds, 1) if person in templates else 0
        line = {"id": person.id, "name": person.name, "role": person.role, "voice_seconds": seconds}
        voice = f"{seconds} s of voice" if seconds else "no voice"
        print(
            json.dumps(line)
            if as_json
            else f"{person.name:<20} {person.role:<7} {voice:<18} {person.id}"
        )
