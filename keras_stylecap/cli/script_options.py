"""Options that the scripts share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path, typer.Option("--config", help="A YAML config; see scripts/configs.")]
DataFolder = Annotated[
    Path,
    typer.Option("--data", envvar="STYLECAP_DATA", help="Where the config's relative paths start."),
]
RunFolder = Annotated[Path | None, typer.Option("--out", help="Default: runs/<config's name>.")]
Pages = Annotated[
    list[Path] | None, typer.Option(help="A page whose <!-- marked --> tables are rewritten.")
]
OnlyTables = Annotated[list[str] | None, typer.Option(help="A table to make. Default: all.")]
Keep = Annotated[
    Path | None, typer.Option(help="A folder for the captions, so that a rerun resumes.")
]
