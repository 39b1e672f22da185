"""What every output format does."""

import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar

from keras_stylecap.core.results import Caption
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask
from keras_stylecap.data.sidecars import SidecarLine
from keras_stylecap.data.table_columns import is_name_of, key_of
from keras_stylecap.text.tokens import detokenize, tokenize

Row = dict[str, Any]


class OutputFormat(ABC):
    """Turns results into rows, and rows into text and back.

    Args:
        tasks: All of the run, whose tables' columns come out too.
        folder: That of the file which is written, where its relative paths start.
    """

    name: ClassVar[str]
    own_keys: ClassVar[tuple[str, ...]]  # The first is that of the photo's path.
    streams: ClassVar[bool] = True  # Whether a row can be printed before the last is known.
    marks_unfinished: ClassVar[bool] = True

    def __init__(self, tasks: Sequence[PhotoTask], folder: Path | None = None) -> None:
        self.folder = folder
        headers = dict.fromkeys(header for task in tasks for header in task.cells)
        self.columns: dict[str, str] = {}
        for header in headers:
            name = header
            while self._is_taken(name) or (name != header and name in headers):
                name += "_in_table"
            self.columns[header] = name

    @abstractmethod
    def rows(self, result: PhotoResult) -> list[Row]: ...

    @abstractmethod
    def dumps(self, rows: Sequence[Row], head: bool = True) -> str:
        """Without `head`, it is the text that follows earlier rows."""

    @abstractmethod
    def loads(self, text: str) -> list[Row]:
        """Raises a `ValueError` if `dumps` did not write it. A last row that is cut is dropped."""

    def captions_in(self, row: Row) -> list[tuple[str | None, str]]:
        """The style and the text of each. Rows that hold one caption have it as `caption`."""
        return [(row["style"] or None, row["caption"])] if row["caption"] else []

    def key(self, row: Row) -> Hashable:
        """Equal for the rows of one task."""
        return self.photo_in(row), *(str(row.get(name) or "") for name in self.columns.values())

    def photo_in(self, row: Row) -> str:
        return os.path.abspath(os.path.join(self.folder or "", row[self.own_keys[0]]))

    def admitted(self, task: PhotoTask) -> PhotoTask:
        """The task, with an error if the format cannot hold its photo."""
        return task

    def path_of(self, task: PhotoTask) -> str:
        if self.folder is None or os.path.isabs(task.file) or not task.file:
            return task.file
        return relative_path(task.file, self.folder)

    def cells_of(self, task: PhotoTask) -> dict[str, str]:
        return {name: task.cells.get(header, "") for header, name in self.columns.items()}

    def _is_taken(self, name: str) -> bool:
        """By us, or by what our reader would take for one of our columns."""
        ours = map(key_of, (*self.own_keys, "caption"))
        return key_of(name) in ours or is_name_of("image", name)


def relative_path(file: str, folder: Path) -> str:
    path = Path(os.path.relpath(file, folder))
    if path.parts[:1] == ("..",):  # Above a link lies the parent of its target.
        parent = os.path.dirname(file)
        real = os.path.realpath(parent) if os.path.isdir(parent) else parent
        path = Path(os.path.relpath(Path(real, os.path.basename(file)), folder.resolve()))
    return path.as_posix()


def caption_fields(caption: Caption | SidecarLine) -> dict[str, Any]:
    """A kept sidecar's line has `None` for what it lacks."""
    if isinstance(caption, Caption):
        return caption.to_dict()
    text = detokenize(tokenize(caption.sentence))
    known = {"text": text, "sentence": caption.sentence, "style": caption.style}
    return dict.fromkeys(field.name for field in fields(Caption)) | known


def check_rows(rows: Iterable[Any], **types: Any) -> None:
    """Raises a `ValueError` unless each is a dict with these keys, of these types."""
    for row in rows:
        for key, kind in types.items():
            if not isinstance(row, dict) or key not in row or not isinstance(row[key], kind):
                raise ValueError(f"a row lacks the `{key}` that we write")
