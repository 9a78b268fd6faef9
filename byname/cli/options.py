"""The options that several commands share."""

from datetime import datetime
from typing import Annotated

from typer import Option, Typer

from byname.errors import BynameError
from byname.memchunks.formats.dates import parse_time

Config = Annotated[str, Option("--config", help="A profile's name, or a TOML file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON lines and nothing else.")]
AsName = Annotated[
    str | None, Option("--as", metavar="NAME", help="Who is speaking. A new name is a member.")
]
Record = Annotated[
    bool, Option("--record", help="Keep each session's sound and log in the data folder.")
]
At = Annotated[str | None, Option("--at", metavar="TIME", help="When it begins.")]


def parse_at(at: str | None) -> datetime | None:
    try:
        return parse_time(at) if at else None
    except ValueError as error:
        raise BynameError(f"--at: {error}.") from error


def group(about: str, *, no_args_is_help: bool = True) -> Typer:
    return Typer(help=about, no_args_is_help=no_args_is_help, rich_markup_mode=None)
