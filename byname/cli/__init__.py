"""The `byname` command."""

import io
import logging
import os
import signal
import sys

import typer

from byname.cli import demo, doctor, live, memory, people, replay, train, upkeep
from byname.errors import BynameError, first_line

app = typer.Typer(
    help="A voice agent that knows who is talking and remembers them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (live.serve, live.talk, live.chat, demo.demo, replay.replay, doctor.doctor):
    app.command()(command)
app.command("import")(memory.import_files)
for upkeeping in (memory.recall, memory.forget, memory.digest, memory.export):
    app.command()(upkeeping)
app.add_typer(people.app, name="people")
app.add_typer(upkeep.turns, name="turns")
app.add_typer(upkeep.reminders, name="reminders")
app.add_typer(upkeep.jobs, name="jobs")
app.add_typer(train.app, name="train")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a name's letters
    logging.basicConfig(format="%(message)s")
    logging.getLogger("byname").setLevel(logging.INFO)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # A service manager's stop is as orderly as Ctrl-C, and either works in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    try:
        app(prog_name="byname")
    except BynameError as error:
        sys.exit(f"byname: {error}")
    except OSError as error:
        sys.exit(f"byname: {error.filename or 'The system refused'}: {first_line(error)}.")
