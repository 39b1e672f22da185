"""`stylecap cache`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from keras_stylecap.cli.console import reporting_errors
from keras_stylecap.cli.printers import printable
from keras_stylecap.data import cache_folder


@reporting_errors()
def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete it. Photos are encoded again when needed.")
    ] = False,
    folder: Annotated[
        Path,
        typer.Option(metavar="DIR", help="A config's machine.feature_cache."),
    ] = cache_folder.DEFAULT_ROOT,
) -> None:
    """Show the size of the cache of encoded photos, or clear it."""
    root, entries, size = folder.expanduser(), 0, 0
    for file in cache_folder.cached_files(root):
        entries += file.suffix == ".npz"
        size += file.lstat().st_size
    if clear:
        cache_folder.clear(root)
    done = "Cleared " if clear else ""
    print(printable(f"{done}{root}: {decimal(size)} in {entries:,} entries."))
