"""The output formats by name."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.formats.coco import Coco
from keras_stylecap.data.formats.json_lines import JsonLines
from keras_stylecap.data.formats.metadata import Metadata
from keras_stylecap.data.formats.output_format import OutputFormat
from keras_stylecap.data.formats.plain_text import PlainText
from keras_stylecap.data.formats.spreadsheet import Spreadsheet
from keras_stylecap.data.photo_tasks import PhotoTask

logger = logging.getLogger(__name__)

FormatName = Literal["text", "jsonl", "coco", "csv", "metadata"]

_FORMATS: tuple[type[OutputFormat], ...] = (PlainText, JsonLines, Coco, Spreadsheet, Metadata)
_METADATA_FILE = "metadata.jsonl"
_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".json": "coco", ".txt": "text"}


def choose_format(
    name: str | None, tasks: Sequence[PhotoTask], output: Path | None = None
) -> OutputFormat:
    """Without a name, the file's own tells the format. Without either, it is text."""
    if name is None and output:
        is_metadata = output.name == _METADATA_FILE
        if not (name := "metadata" if is_metadata else _BY_SUFFIX.get(output.suffix.lower())):
            raise UsageError(f"Give the format of {output}, or end it in {', '.join(_BY_SUFFIX)}.")
    formats = {kind.name: kind for kind in _FORMATS}
    if (kind := formats.get(name or "text")) is None:
        raise UsageError(f"No format {name!r}. There are: {', '.join(formats)}.")
    folder = output.parent if output else None
    if kind is Metadata and folder is None:
        folder = _folder_of(tasks)
        logger.warning("The paths are those for %r.", str(folder / _METADATA_FILE))
    return kind(tasks, folder)


def _folder_of(tasks: Sequence[PhotoTask]) -> Path:
    """The nearest that holds all that was given."""
    sound = (task for task in tasks if not task.error)
    folders = [os.path.abspath(x) for t in sound for x in (t.folder, os.path.dirname(t.file))]
    return Path(os.path.commonpath(folders or ["."]))
