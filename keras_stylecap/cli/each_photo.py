"""Runs a command over its photos, and goes on past those that fail."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from keras_stylecap.cli.console import FAILED
from keras_stylecap.cli.printers import printable
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask, attempt

INTERRUPTED = 130

Recursive = Annotated[bool, typer.Option("--recursive", "-r", help="Look in subfolders too.")]


def run_each(
    tasks: Sequence[PhotoTask],
    work: Callable[[PhotoTask], list[Any]],
    write: Callable[[PhotoResult], None],
) -> None:
    done, failed = 0, False
    try:
        with closing(_with_progress(tasks)) as in_turn:
            for task in in_turn:
                result = attempt(task, work)
                write(result)
                done += 1
                if result.error:
                    failed = True
                    print(f"Error: {printable(result.error)}", file=sys.stderr)
    except KeyboardInterrupt:
        message = f"Interrupted. The results are partial: {done:,} of {len(tasks):,} photos."
        print(message, file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if failed:
        raise typer.Exit(FAILED)


def _with_progress(tasks: Sequence[PhotoTask]) -> Generator[PhotoTask, None, None]:
    """A bar with the time left, for several photos and on a terminal only."""
    if len(tasks) < 2 or not sys.stderr.isatty():
        yield from tasks
        return
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Or piped results would end up on the terminal.
    ) as progress:
        yield from progress.track(tasks, description="Photos")
