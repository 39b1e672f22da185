"""Reading text files, and writing files so that a killed process never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from keras_stylecap.core.errors import DataError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffixes, and moves it onto `path` on success.

    An `OSError` in writing, as on a full disk, names `path`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The end of the name alone, or one near the longest allowed would have no scratch.
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name[-40:]}")
    try:
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        if error.strerror and str(error.filename or scratch) == str(scratch):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # On a read-only disk this would hide the first error.
            scratch.unlink()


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
    with _reading(path) as file:
        return file.read()


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1. It holds one at a time."""
    with _reading(path) as file:
        for number, line in enumerate(file, start=1):
            if stripped := line.strip():
                yield number, stripped


@contextmanager
def _reading(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error
