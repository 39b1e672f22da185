"""What to do for each photo, from files, folders and tables, and what came of it."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from keras_stylecap.core.errors import DataError, PhotoError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.data.folders import photos_in
from keras_stylecap.data.table import (
    TableRow,
    find_photo,
    read_table,
    refuse_written_list,
    typed_style,
)
from keras_stylecap.data.table_columns import Columns

_COLUMNS = Columns(("image",), ("subject", "style", "include", "avoid"))


@dataclass(frozen=True, eq=False)
class PhotoTask:
    """One photo, with what its row of a table says.

    Args:
        folder: The folder that was given, or that of the table or the photo that was.
        options: The row's keywords of `generate`.
        cells: The row's columns but the image and the style, which come out with the captions.
        place: The table and the line.
        error: Why it cannot be done.
    """

    file: str
    folder: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)
    place: str = ""
    error: str = ""


class PhotoResult(NamedTuple):
    task: PhotoTask
    found: list[Any]  # Captions or regions.
    error: str | None = None


def list_tasks(
    inputs: Sequence[str], recursive: bool = False, tables: Iterable[Path] = ()
) -> list[PhotoTask]:
    """A task for each row of the tables, and then for each photo of `inputs` that no row names.

    A table's relative paths start at its folder or, failing that, at a folder of `inputs`.
    """
    folders = [Path(given) for given in inputs if os.path.isdir(given)]
    rows = [task for table in tables for task in _in_table(table, [table.parent, *folders])]
    named = {os.path.abspath(task.file) for task in rows}
    listed = (task for given in inputs for task in _in_input(given, recursive))
    return rows + [task for task in listed if not rows or os.path.abspath(task.file) not in named]


def attempt(task: PhotoTask, work: Callable[[PhotoTask], list[Any]]) -> PhotoResult:
    try:
        if task.error:
            raise PhotoError(task.error)
        return PhotoResult(task, work(task))
    except PhotoError as error:
        return PhotoResult(task, [], f"{task.place}: {error}" if task.place else str(error))


def caption_task(
    generate: Callable[..., list[Caption]], options: Mapping[str, Any], task: PhotoTask
) -> list[Caption]:
    """A row's subject and styles replace those of `options`, and its words add to theirs."""
    merged = {**options, **task.options}
    for name in {"include", "avoid"}.intersection(task.options):
        given = options.get(name) or []
        merged[name] = [*([given] if isinstance(given, str) else given), *task.options[name]]
    try:
        return generate(task.file, **merged)
    except UsageError as error:
        if task.options:  # The other rows may be fine.
            raise PhotoError(str(error)) from error
        raise


def _in_input(given: str, recursive: bool) -> Iterator[PhotoTask]:
    if not os.path.isdir(given):
        yield PhotoTask(given, os.path.dirname(given))
        return
    for found in photos_in(given, recursive):
        is_error = isinstance(found, PhotoError)
        yield (
            PhotoTask(given, given, error=str(found)) if is_error else PhotoTask(str(found), given)
        )


def _in_table(table: Path, folders: Sequence[Path]) -> Iterator[PhotoTask]:
    if not (rows := read_table(table, _COLUMNS)):
        raise DataError(f"{table} names no photos.")
    for row in rows:
        file, options, problem = "", {}, ""
        try:
            typed = row.image()
            file = str(find_photo(typed, folders) or folders[0] / typed)
            if not os.path.isfile(file):
                raise ValueError(f"there is no file {file!r}")
            options = _options(row)
        except ValueError as error:
            problem = f"{error}."
        cells = row.cells_besides(("image", "style"))
        yield PhotoTask(file, str(table.parent), options, cells, f"{table}, {row.place}", problem)


def _options(row: TableRow) -> dict[str, Any]:
    options = {
        "subject": " ".join(unicodedata.normalize("NFC", row.text("subject")).split()),
        "style": [typed_style(style) for style in _items(row, "style")],
        "include": _items(row, "include"),
        "avoid": _items(row, "avoid"),
    }
    return {name: value for name, value in options.items() if value}


def _items(row: TableRow, column: str) -> list[str]:
    [items] = row.values.get(column, [[]])
    if isinstance(items, str):
        refuse_written_list(column, items)
        items = re.split(r"[,;\n]", items)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"its {column} is not a string, or a list of them")
    return [item.strip() for item in items if item.strip()]
