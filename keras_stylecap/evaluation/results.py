"""Reads a captioner's results: COCO's list, or the JSON Lines of `stylecap caption`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, RootModel, ValidationError

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines, read_text
from keras_stylecap.core.settings import describe
from keras_stylecap.data.readers import parse
from keras_stylecap.data.source import StyleName


class Result(NamedTuple):
    """One caption. The captions of a photo are listed best first."""

    image_id: int | str
    file: str | None
    text: str
    style: str | None


class _Row(BaseModel):
    image_id: int | str
    caption: str | list[str] | None
    style: StyleName | None = None
    file: str | None = None


class _Caption(BaseModel):
    text: str
    style: StyleName | None = None


class _Line(BaseModel):
    file: str
    captions: list[_Caption] = []
    error: str | None = None


def read_results(path: Path) -> list[Result]:
    is_list = read_text(path).lstrip().startswith("[")
    results = list(_coco_results(path) if is_list else _json_lines(path))
    if not results:
        raise DataError(f"{path} has no captions.")
    return results


def _coco_results(path: Path) -> Iterator[Result]:
    for row in parse(path, RootModel[list[_Row]], "COCO results").root:
        texts = row.caption if isinstance(row.caption, list) else [row.caption or ""]
        yield from (Result(row.image_id, row.file, text, row.style) for text in texts or [""])


def _json_lines(path: Path) -> Iterator[Result]:
    """A line with an error has no caption, so its photo is reported as one without a result."""
    for number, text in numbered_lines(path):
        try:
            line = _Line.model_validate_json(text)
        except ValidationError as error:
            raise DataError(
                f"{path} is not a list of image_id and caption, and its line {number} is not one "
                f"of `stylecap caption --format jsonl`: {describe(error)}"
            ) from error
        yield from (Result(line.file, line.file, x.text, x.style) for x in line.captions)
