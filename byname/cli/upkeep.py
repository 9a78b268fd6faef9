"""`jobs`, `turns` and `reminders`."""

from collections import Counter
from typing import Annotated

import typer
from typer import Argument, Option

from byname.cli.options import AsJson, Config, group, parse_at
from byname.cli.printer import aside, counted, print_json, print_line, print_turn
from byname.configs.settings import DEFAULT_PROFILE
from byname.errors import BynameError
from byname.memchunks.mentions import parsed
from byname.memchunks.records import Audience, Doubt, StoredTurn
from byname.memory import Memory

jobs = group("What management still has to do.", no_args_is_help=False)
turns = group("Single turns, by the ids that `recall` prints.")
reminders = group("Reminders and messages.", no_args_is_help=False)

Ids = Annotated[list[str], Argument(help="Turns' ids.")]


@jobs.callback(invoke_without_command=True)
def status(
    context: typer.Context, as_json: AsJson = False, config: Config = DEFAULT_PROFILE
) -> None:
    if context.invoked_subcommand:
        return
    with Memory(config=config) as memory:
        queued, doubted = memory.jobs(), memory.review()
    if as_json:
        for job in queued:
            print_json(job)
        return
    for (kind, state), count in Counter((job.kind, job.state) for job in queued).items():
        print(f"{count:>6} {state:<8} {kind}")
    for error, count in Counter(job.error for job in queued if job.error).items():
        print_line(f"{counted(count, 'job')}: {error}")
    if doubted:
        print(f"{counted(len(doubted), 'turn')} in doubt: see `byname jobs review`.")
    elif not queued:
        print("Nothing is waiting.")


@jobs.command()
def review(
    ids: Annotated[list[str] | None, Argument(help="Turns, or unknown voices, to settle.")] = None,
    to: Annotated[str | None, Option(metavar="NAME", help="Who said them.")] = None,
    dismiss: Annotated[bool, Option("--dismiss", help="Leave them to nobody.")] = False,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """List the imported turns whose speaker is in doubt, or say whose they are."""
    if bool(ids) != (bool(to) or dismiss) or (to and dismiss):
        raise BynameError("To settle turns, give their ids and either --to NAME or --dismiss.")
    with Memory(config=config) as memory:
        names, doubted = {person.id: person.name for person in memory.people()}, memory.review()
        if ids:
            chosen = _doubted(ids, doubted)
            memory.reassign(*chosen, to=to)
            print_line(f"Gave {counted(len(chosen), 'turn')} to {to or 'nobody'}.")
            return
    for turn in doubted:
        likely = names.get(turn.speaker_id)
        voice = None if likely else turn.speaker_id
        if as_json:
            said = {"id": turn.id, "text": turn.text, "at": turn.at, "reason": turn.doubt}
            print_json(said | {"likely": likely, "voice": voice})
        else:
            who = f"{likely}?" if likely else f"Voice {voice}"
            print_turn(turn.at, who, f"{turn.text} ({turn.doubt})", turn.id)
    if not as_json:
        print(
            "Settle with `byname jobs review ID... --to NAME`."
            if doubted
            else "No turn is in doubt."
        )


def _doubted(ids: list[str], doubted: list[StoredTurn]) -> list[str]:
    """A voice stands for those of its turns that lack only a name."""
    voices = {turn.id: turn.speaker_id for turn in doubted if turn.doubt is Doubt.UNKNOWN}
    if stray := set(ids) - {turn.id for turn in doubted} - set(voices.values()):
        raise BynameError(f"{min(stray)} is not waiting. `byname jobs review` lists what is.")
    return [turn.id for turn in doubted if turn.id in ids or voices.get(turn.id) in ids]


@jobs.command()
def retry(config: Config = DEFAULT_PROFILE) -> None:
    """Run the jobs that have failed again."""
    with Memory(config=config) as memory:
        count = memory.retry()
        memory.digest()
    print(f"Retried {counted(count, 'job')}.")


@turns.command()
def show(ids: Ids, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Say who said each, when, how, and who may hear it."""
    with Memory(config=config) as memory:
        names, found = {person.id: person.name for person in memory.people()}, memory.turns(*ids)
        episodes = {turn.episode: memory.episode(turn.episode) for turn in found}
    for turn in found:
        speaker, audience = names.get(turn.speaker_id), turn.audience or Audience.PRIVATE
        if as_json:
            said = {"id": turn.label, "speaker": speaker, "text": turn.text, "at": turn.at}
            said |= {"basis": turn.basis, "audience": audience, "episode": turn.episode}
            heard = {"tone": turn.tone, "confidence": turn.confidence, "sounds": turn.sounds or ()}
            print_json(said | heard | {"episode_sounds": episodes[turn.episode].sounds})
        else:
            text = f"{turn.text}{aside(turn.tone, turn.sounds)} ({audience}, by {turn.basis})"
            print_turn(turn.at, speaker, text, turn.label)


@turns.command()
def private(ids: Ids, config: Config = DEFAULT_PROFILE) -> None:
    """Keep these to their speakers."""
    with Memory(config=config) as memory:
        memory.keep_private(*ids)
    print(f"Made {counted(len(ids), 'turn')} private.")


@turns.command()
def assign(
    ids: Ids,
    to: Annotated[str | None, Option(metavar="NAME", help="Or else to someone unknown.")] = None,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Give these, and their facts, to whoever really said them."""
    with Memory(config=config) as memory:
        memory.reassign(*ids, to=to)
    print_line(f"Gave {counted(len(ids), 'turn')} to {to or 'someone unknown'}.")


@reminders.callback(invoke_without_command=True)
def pending(
    context: typer.Context, as_json: AsJson = False, config: Config = DEFAULT_PROFILE
) -> None:
    if context.invoked_subcommand:
        return
    with Memory(config=config) as memory:
        names, waiting = {person.id: person.name for person in memory.people()}, memory.reminders()
    for one in waiting:
        to = names.get(one.recipient_id or "") or " ".join(filter(None, sum(parsed(one.whom), ())))
        if as_json:
            sender = names.get(one.sender_id or "")
            print_json({"id": one.id, "for": to, "from": sender, "text": one.text, "due": one.due})
        else:
            print_turn(one.due, f"For {to}", one.text, one.id)
    if not (waiting or as_json):
        print("No reminder is waiting.")


@reminders.command()
def add(
    name: str,
    text: str,
    at: Annotated[str | None, Option(metavar="TIME", help="Or else when next there.")] = None,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Have the agent tell someone something."""
    with Memory(config=config) as memory:
        reminder = memory.remind(name, text, at=parse_at(at))
    print_turn(reminder.due, f"For {name}", reminder.text, reminder.id)


@reminders.command()
def cancel(
    reminder: Annotated[str, Argument(metavar="ID")], config: Config = DEFAULT_PROFILE
) -> None:
    """Drop a reminder."""
    with Memory(config=config) as memory:
        memory.cancel(reminder)
    print("Cancelled.")
