"""`jobs`, `turns` and `reminders`."""

from collections import Counter
from typing import Annotated

import typer
from typer import Argument, Option

from byname.cli.options import AsJson, Config, group, parse_at
from byname.cli.printer import counted, print_json, print_line, print_turn
from byname.configs.settings import DEFAULT_PROFILE
from byname.memchunks.mentions import parsed
from byname.memchunks.records import Audience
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
        queued = memory.jobs()
    if as_json:
        for job in queued:
            print_json(job)
        return
    for (kind, state), count in Counter((job.kind, job.state) for job in queued).items():
        print(f"{count:>6} {state:<8} {kind}")
    for error, count in Counter(job.error for job in queued if job.error).items():
        print_line(f"{counted(count, 'job')}: {error}")
    if not queued:
        print("Nothing is waiting.")


@jobs.command()
def retry(config: Config = DEFAULT_PROFILE) -> None:
    """Run the jobs that have failed again."""
    with Memory(config=config) as memory:
        count = memory.retry()
        memory.digest()
    print(f"Retried {counted(count, 'job')}.")


@turns.command()
def show(ids: Ids, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Say who said each, when, and who may hear it."""
    with Memory(config=config) as memory:
        names, found = {person.id: person.name for person in memory.people()}, memory.turns(*ids)
    for turn in found:
        speaker, audience = names.get(turn.speaker_id), turn.audience or Audience.PRIVATE
        if as_json:
            said = {"id": turn.label, "speaker": speaker, "text": turn.text, "at": turn.at}
            print_json(said | {"basis": turn.basis, "audience": audience, "episode": turn.episode})
        else:
            print_turn(turn.at, speaker, f"{turn.text} ({audience}, by {turn.basis})", turn.label)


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
