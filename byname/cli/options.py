"""The options that several commands share."""

from typing import Annotated

from typer import Option

Config = Annotated[str, Option("--config", help="A profile's name, or a TOML file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON lines and nothing else.")]
AsName = Annotated[
    str | None, Option("--as", metavar="NAME", help="Who is speaking. A new name is a member.")
]
Record = Annotated[
    bool, Option("--record", help="Keep each session's sound and log in the data folder.")
]
