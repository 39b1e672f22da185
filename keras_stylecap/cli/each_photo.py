"""Runs a command over files and folders, and goes on past those that fail."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from keras_stylecap.cli.console import FAILED
from keras_stylecap.cli.printers import Result, printable
from keras_stylecap.core.errors import PhotoError
from keras_stylecap.data.folders import photos_in

Recursive = Annotated[bool, typer.Option("--recursive", "-r", help="Look in subfolders too.")]


class Input(NamedTuple):
    file: str
    error: PhotoError | None = None  # Set if a folder could not be listed.


def listed(inputs: Iterable[str], recursive: bool) -> list[Input]:
    return [
        Input(given, found) if isinstance(found, PhotoError) else Input(found)
        for given in inputs
        for found in (photos_in(given, recursive) if os.path.isdir(given) else [given])
    ]


def print_each(
    inputs: Sequence[Input],
    work: Callable[[str], list[Any]],
    printer: Callable[[Iterable[Result]], None],
) -> None:
    failed = False

    def results() -> Iterator[Result]:
        nonlocal failed
        for file, error in _with_progress(inputs):
            try:
                if error:
                    raise error
                yield Result(file, work(file))
            except PhotoError as failure:
                failed = True
                print(f"Error: {printable(str(failure))}", file=sys.stderr)
                yield Result(file, [], str(failure))

    printer(results())
    if failed:
        raise typer.Exit(FAILED)


def _with_progress(inputs: Sequence[Input]) -> Iterator[Input]:
    """A bar with the time left, for several photos and on a terminal only."""
    if len(inputs) < 2 or not sys.stderr.isatty():
        yield from inputs
        return
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Or piped results would end up on the terminal.
    ) as progress:
        yield from progress.track(inputs, description="Photos")
