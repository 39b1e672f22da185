"""Reading text files, and writing files so that a killed process never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_stylecap.core.errors import DataError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffixes, and moves it onto `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The end of the name alone, or one near the longest allowed would have no scratch.
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name[-40:]}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # Or a machine that loses power may keep the name alone.


def remove_scratch(folder: Path) -> None:
    """Deletes what `replacing` left in `folder` when its process was killed."""
    for scratch in folder.glob(f".{'[0-9a-f]' * 32}.*"):
        scratch.unlink()


def read_text(path: Path) -> str:
    """A UTF-8 file, with or without a BOM, with any line ending as a newline."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield number, line.strip()
