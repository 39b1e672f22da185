"""Reads a captioner's results: COCO's list, or a table such as `stylecap caption` writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, RootModel

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text
from keras_stylecap.data.json_files import parse
from keras_stylecap.data.table import typed_style
from keras_stylecap.data.table_rows import read_sound_rows


class Result(NamedTuple):
    """One caption. The captions of a photo are listed best first."""

    image_id: int | str
    file: str | None
    text: str
    style: str | None


class _Row(BaseModel):
    image_id: int | str
    caption: str | list[str] | None
    style: str | None = None
    file: str | None = None
    file_name: str | None = None


def read_results(path: Path) -> list[Result]:
    """A row with an error has no caption, so its photo is reported as one without a result."""
    if read_text(path).lstrip().startswith("["):
        results = list(_coco_results(path))
    else:
        rows = read_sound_rows(path, plain=True)
        results = [Result(row.image, row.image, row.caption, row.style or None) for row in rows]
    if not results:
        raise DataError(f"{path} has no captions.")
    return results


def _coco_results(path: Path) -> Iterator[Result]:
    for row in parse(path, RootModel[list[_Row]], "COCO results").root:
        texts = row.caption if isinstance(row.caption, list) else [row.caption or ""]
        file, style = row.file or row.file_name, typed_style(row.style or "") or None
        yield from (Result(row.image_id, file, text, style) for text in texts or [""])
