"""The options on banned words, which `caption` and `export` share."""

from pathlib import Path
from typing import Annotated

import typer

BanListFile = Annotated[
    list[Path] | None,
    typer.Option(
        exists=True, dir_okay=False, help="One word a line. Adds to the default. Repeatable."
    ),
]
NoDefaultBans = Annotated[
    bool, typer.Option("--no-default-bans", help="Lift the default list of banned words.")
]
