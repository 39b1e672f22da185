"""Options that the scripts share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ConfigFile = Annotated[Path, typer.Option("--config", help="A YAML config; see scripts/configs.")]
DataFolder = Annotated[
    Path,
    typer.Option("--data", envvar="STYLECAP_DATA", help="Where the config's relative paths start."),
]
RunFolder = Annotated[Path | None, typer.Option("--out", help="Default: runs/<config's name>.")]
Strategy = Annotated[
    Literal["auto", "one_device", "mirrored", "multi_worker"],
    typer.Option(help="auto: multi_worker if TF_CONFIG is set, else mirrored on several GPUs."),
]
ProfiledSteps = Annotated[
    tuple[int, int] | None,
    typer.Option(metavar="FIRST LAST", help="Profile these steps, counted from 1 at this start."),
]
Pages = Annotated[
    list[Path] | None, typer.Option(help="A page whose <!-- marked --> tables are rewritten.")
]
OnlyTables = Annotated[list[str] | None, typer.Option(help="A table to make. Default: all.")]
Keep = Annotated[
    Path | None, typer.Option(help="A folder for the captions, so that a rerun resumes.")
]
