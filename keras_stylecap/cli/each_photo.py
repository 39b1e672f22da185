"""Runs a command over files and folders, and goes on past those that fail."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import typer

from keras_stylecap.cli.console import FAILED
from keras_stylecap.cli.printers import Result, printable
from keras_stylecap.data.photos import photos_in
from keras_stylecap.errors import PhotoError


def print_each(
    inputs: Iterable[str],
    work: Callable[[str], list[Any]],
    printer: Callable[[Iterable[Result]], None],
) -> None:
    failed = False

    def failure(file: str, error: PhotoError) -> Result:
        nonlocal failed
        failed = True
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return Result(file, [], str(error))

    def results() -> Iterator[Result]:
        for given in inputs:
            try:
                files = photos_in(given) if os.path.isdir(given) else [given]
            except PhotoError as error:
                yield failure(given, error)
                continue
            for file in files:
                try:
                    yield Result(file, work(file))
                except PhotoError as error:
                    yield failure(file, error)

    printer(results())
    if failed:
        raise typer.Exit(FAILED)
