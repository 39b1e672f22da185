"""Names a cache's entries by the pixels that the network sees, so that none can go stale."""

import hashlib
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_stylecap.core.files import replacing
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.vision import photos, resizing


class PixelKeys:
    """Finds a photo's entry in `folder`.

    Decoding a large data set takes minutes, so each file's key is kept in `folder/files-*`. That
    index is named by the code and the libraries that read and resize, and starts anew with them.

    Args:
        resize: From a photo's pixels to the network's.
        how: Whatever tells this `resize` from another in the same `folder`.
        version_1: The folder of entries named by the file's bytes, if they are still valid for a
            photo that needs no resize.
    """

    def __init__(
        self, folder: Path, resize: Callable[[Tensor], Tensor], how: str, version_1: Path | None
    ) -> None:
        self.folder, self.resize, self.version_1 = folder, resize, version_1
        code = [Path(str(module.__file__)).read_bytes() for module in (photos, resizing)]
        libraries = [tf.__version__, version("pillow"), version("pillow-heif")]
        self._index = folder / f"files-{digest(repr([how, code, libraries]).encode())[:12]}"

    def locate(self, content: bytes, name: str) -> tuple[Path, np.ndarray | None]:
        """The entry of a file's `content`, and the pixels to fill it from if it is missing."""
        file_key = digest(content)
        note = entry_path(self._index, file_key).with_suffix("")
        if note.exists() and is_whole(entry := entry_path(self.folder, note.read_text())):
            return entry, None
        decoded = np.asarray(photos.load_photo(content, name))
        pixels = np.asarray(self.resize(decoded))
        if self.version_1 and pixels.shape == decoded.shape:
            entry = entry_path(self.version_1, file_key)
            if is_whole(entry):
                return entry, None
        key = digest(repr(pixels.shape).encode() + pixels.tobytes())
        with replacing(note) as scratch:
            scratch.write_text(key)
        entry = entry_path(self.folder, key)
        return entry, None if is_whole(entry) else pixels


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def entry_path(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key}.npz"


def is_whole(entry: Path) -> bool:
    """False if it is missing, or cut short by a broken copy."""
    return zipfile.is_zipfile(entry)
