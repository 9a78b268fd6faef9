"""`people`: who is known, by voice, face and name."""

import json
import sys
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer

from byname.cli.options import AsJson, Config, group
from byname.cli.printer import counted, print_json, print_line, print_turn
from byname.configs.settings import DEFAULT_PROFILE, Settings, load_settings
from byname.errors import BynameError
from byname.memchunks.formats.media import probe
from byname.memchunks.records import Faceprint, Voiceprint
from byname.memory import Memory
from byname.models.activity import Silero
from byname.models.fetch import MissingModelError
from byname.models.loading import Faces, Loader, Voiceprints
from byname.processes.retrieval.voices import SHORTEST_TO_ENROL
from byname.runtime import samples

app = group("The people whom Byname knows.")

SHOWN = 20  # changes, the latest

Files = Annotated[list[Path], typer.Argument(help="Audio, video or photos, of one person each.")]


class _Senses:
    """Each model loads when a file first needs it."""

    def __init__(self, settings: Settings) -> None:
        if not settings.agent.biometrics:
            raise BynameError('With enrolment = "none", no voice or face is taken.')
        self._loader = Loader(settings)

    @cached_property
    def voices(self) -> Voiceprints:
        return self._loader.voiceprints()

    @cached_property
    def faces(self) -> Faces | None:
        return self._loader.sight()

    @cached_property
    def _activity(self) -> Silero:
        return Silero()

    def take(self, file: Path, *, enrolling: bool) -> tuple[Voiceprint | None, Faceprint | None]:
        media = probe(file)
        if not (media.sound or (media.pictures and self.faces)):
            raise BynameError(f"{file} has no sound in it, and knowing faces is off.")
        voice = None
        if media.sound:
            voice = samples.voiceprint_of(file, self._activity, self.voices, enrolling=enrolling)
        return voice, samples.faceprint_of(
            file, self.faces
        ) if media.pictures and self.faces else None


@app.command()
def enrol(name: str, files: Files, config: Config = DEFAULT_PROFILE) -> None:
    """Learn a member's voice from recordings, and their face from photos or video."""
    settings = load_settings(config)
    senses, voices, faces = _Senses(settings), list[Voiceprint](), list[Faceprint]()
    for file in files:
        voice, face = senses.take(file, enrolling=True)
        if not (voice or face):
            raise BynameError(f"{file} has no speech or face in it, so nobody was enrolled.")
        voices += [voice] if voice else []
        faces += [face] if face else []
    seconds = sum(voice.seconds for voice in voices)
    if seconds < SHORTEST_TO_ENROL and not faces:
        raise BynameError(f"Enrolment needs {SHORTEST_TO_ENROL} s of speech, and ten is better.")
    learned = []
    with Memory(config=settings) as memory:
        if seconds >= SHORTEST_TO_ENROL:
            person = memory.enrol(name, senses.voices.name, voices)
            learned.append(f"{seconds:.1f} s of speech")
        if faces and senses.faces:
            person = memory.enrol(name, senses.faces.name, faces)
            learned.append(f"{counted(len(faces), 'view')} of their face")
    print_line(f"Enrolled {person.name} from {' and '.join(learned)}.")


@app.command()
def identify(files: Files, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Say whose voice or face is in each file."""
    settings = load_settings(config)
    senses, unread = _Senses(settings), 0
    with Memory(config=settings) as memory:
        for file in files:
            try:
                match, score = _identified(*senses.take(file, enrolling=False), senses, memory)
            except MissingModelError:
                raise
            except BynameError as error:
                print(f"byname: {error}", file=sys.stderr)
                unread += 1
                continue
            name = match.person.name if match else None
            line = {"file": str(file), "person": name, "score": score}
            print(json.dumps(line) if as_json else f"{file}: {name or 'unknown'} ({score:.2f})")
    raise typer.Exit(int(unread > 0))


def _identified(
    voice: Voiceprint | None, face: Faceprint | None, senses: _Senses, memory: Memory
) -> samples.Verdict:
    """The voice, if it names anyone, and otherwise the face."""
    verdicts = []
    if voice:
        known = memory.store.templates(Voiceprint, senses.voices.name)
        verdicts.append(samples.identify_voice(voice, known, senses.voices.thresholds))
    if face and senses.faces:
        seen = memory.store.templates(Faceprint, senses.faces.name)
        verdicts.append(samples.identify_face(face, seen, senses.faces.thresholds))
    return max(verdicts, key=lambda verdict: verdict[0] is not None, default=(None, 0.0))


@app.command("list")
def list_people(as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """List everyone who is stored."""
    settings = load_settings(config)
    with Memory(config=settings) as memory:
        people, voices = (
            memory.people(),
            memory.store.templates(Voiceprint, settings.models.voiceprint),
        )
        faces = memory.store.templates(Faceprint, Loader(settings).face_model)
    if not people and not as_json:
        print("Nobody yet. Say your name to the agent, or use `byname people enrol`.")
    for person in people:
        seconds = round(voices[person].seconds, 1) if person in voices else 0
        views = round(faces[person].views) if person in faces else 0
        voice = f"{seconds} s of voice" if seconds else "no voice"
        face = f"{counted(views, 'view')} of face" if views else "no face"
        if as_json:
            print_json(vars(person) | {"voice_seconds": seconds, "face_views": views})
        else:
            print_line(f"{person.name:<20} {person.role:<7} {voice:<18} {face:<17} {person.id}")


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
    if profile.patience:
        print(f"  patience: {profile.patience:.1f} s more than most")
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
    if profile.changes:
        print("\nChanges")
    for change in profile.changes[-SHOWN:]:
        went = f"from {change.before or 'quiet'} to {change.after or 'quiet'}"
        print_turn(change.at, change.aspect.title(), went, change.sources[-1])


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
