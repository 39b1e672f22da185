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
