"""One entry of a cache: an archive of arrays, each with a checksum."""

import io
import os
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import replacing

# Reading every entry at each start would take minutes. So a sound one is sealed with this many
# nanoseconds in its time of modification, and any later write breaks the seal.
_SEAL, _SECOND = 424_242_000, 10**9


def entry_path(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key}.npz"


def write_arrays(entry: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(entry) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)
        _seal(scratch)


def read_arrays(entry: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """A damaged entry is deleted, so that the next run makes it anew."""
    content = io.BytesIO(entry.read_bytes())
    try:
        # NumPy's own reader skips the checksum when a damaged shape makes it stop early.
        with zipfile.ZipFile(content) as archive:
            return {name: np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in names}
    except Exception as error:  # Damaged archives fail in every way there is.
        with suppress(OSError):
            entry.unlink()
        raise DataError(f"The cached {entry} was damaged ({error}). Run again.") from error


def is_whole(entry: Path, names: Iterable[str]) -> bool:
    """False if it is missing, cut short or damaged."""
    try:
        if entry.stat().st_mtime_ns % _SECOND != _SEAL or not zipfile.is_zipfile(entry):
            read_arrays(entry, names)
            _seal(entry)
    except (OSError, DataError):
        return False
    return True


def _seal(entry: Path) -> None:
    times = entry.stat()
    with suppress(OSError):  # An entry of another user is checked each time.
        os.utime(entry, ns=(times.st_atime_ns, times.st_mtime_ns // _SECOND * _SECOND + _SEAL))
