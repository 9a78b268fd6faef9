"""`people`: who is known, by voice and by name."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from byname.cli.options import AsJson, Config, group
from byname.cli.printer import print_json, print_line, print_turn
from byname.configs.settings import DEFAULT_PROFILE, load_settings
from byname.errors import BynameError
from byname.memchunks.people import blend
from byname.memory import Memory
from byname.models.activity import Silero
from byname.models.loading import Loader
from byname.processes.retrieval.voices import SHORTEST_TO_ENROL
from byname.runtime import speech

app = group("The people whom Byname knows.")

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
    with Memory(config=settings) as memory:
        person = memory.enrol(name, voiceprints.name, found)
    print(f"Enrolled {person.name} from {template.seconds:.1f} s of speech.")


@app.command()
def identify(files: Files, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Say whose voice is in each file."""
    settings = load_settings(config)
    activity, voiceprints = Silero(), Loader(settings).voiceprints()
    with Memory(config=settings) as memory:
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
    with Memory(config=settings) as memory:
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


@app.command()
def show(
    name: str,
    asker: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="See only what they may.")
    ] = None,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Print all that is known of someone, who may only have been spoken of."""
    with Memory(config=config) as memory:
        profile = memory.profile(name, asker=asker)
    if as_json:
        print_json(profile)
        return
    print_line(
        f"{', '.join(profile.names)} ({profile.person.role if profile.person else 'spoken of'})"
    )
    for relation, other in profile.relations:
        print_line(f"  {relation}: {other}")
    for heading, facts in (("Now", profile.facts), ("Earlier", profile.history)):
        if facts:
            print(f"\n{heading}")
        for fact in {(one.text, one.sources): one for one in facts}.values():
            print_turn(
                fact.at, fact.speaker, fact.text + " (private)" * fact.private, fact.sources[-1]
            )
    if profile.patterns:
        print("\nOften")
    for pattern in profile.patterns:
        print_line(pattern)


@app.command()
def rename(name: str, to: str, config: Config = DEFAULT_PROFILE) -> None:
    """Give someone another name. What was said under the old one still leads to them."""
    with Memory(config=config) as memory:
        print_line(f"Renamed to {memory.rename(name, to).name}.")


@app.command()
def merge(name: str, into: str, config: Config = DEFAULT_PROFILE) -> None:
    """Make the first person part of the second. `split` undoes it."""
    with Memory(config=config) as memory:
        print_line(f"Merged into {memory.merge(name, into).name}.")


@app.command()
def split(
    name: str,
    into: Annotated[str | None, typer.Argument(help="The new person's name.")] = None,
    turn: Annotated[list[str] | None, typer.Option(metavar="ID", help="A turn of theirs.")] = None,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Undo the last merge into someone, or give some of their turns to a new person."""
    with Memory(config=config) as memory:
        other = memory.split(name, *turn or (), into=into)
    print_line(f"Split off {other.name}, whose id is {other.id}.")
