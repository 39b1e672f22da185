"""Names a cache's entries by the pixels that the network sees, so that none can go stale."""

import hashlib
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_stylecap.core.files import replacing
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.data.cache_entry import entry_path, is_whole
from keras_stylecap.vision import colours, photo_repair, photos, resizing

_READERS = (photos, photo_repair, colours, resizing)


class PixelKeys:
    """Finds a photo's entry in `folder`.

    Decoding a large data set takes minutes, so each file's key is kept in `folder/files-*`. That
    index is named by the code and the libraries that read and resize, and starts anew with them.

    Args:
        resize: From a photo's pixels to the network's.
        how: Whatever tells this `resize` from another in the same `folder`.
        version_1: The folder of entries named by the file's bytes, if they are still valid for a
            photo that needs no resize and is not recoloured.
        names: The arrays that an entry has.
    """

    def __init__(
        self,
        folder: Path,
        resize: Callable[[Tensor], Tensor],
        how: str,
        version_1: Path | None,
        names: Sequence[str],
    ) -> None:
        self.folder, self.resize, self.version_1, self.names = folder, resize, version_1, names
        code = [Path(str(module.__file__)).read_bytes() for module in _READERS]
        libraries = [tf.__version__, version("pillow"), version("pillow-heif")]
        self._index = folder / f"files-{digest(repr([how, code, libraries]).encode())[:12]}"

    def locate(self, content: bytes, name: str) -> tuple[Path, np.ndarray | None]:
        """The entry of a file's `content`, and the pixels to fill it from if it is missing."""
        file_key = digest(content)
        note = entry_path(self._index, file_key).with_suffix("")
        if note.exists() and re.fullmatch("[0-9a-f]{64}", key := note.read_text("latin-1")):
            entry = entry_path(self.folder, key)
            if is_whole(entry, self.names):
                return entry, None
        reading = photos.read_photo(content, name)
        decoded = np.asarray(reading.image)
        pixels = np.asarray(self.resize(decoded))
        if self.version_1 and pixels.shape == decoded.shape and not reading.recoloured:
            entry = entry_path(self.version_1, file_key)
            if is_whole(entry, self.names):
                return entry, None
        key = digest(repr(pixels.shape).encode() + pixels.tobytes())
        with replacing(note) as scratch:
            scratch.write_text(key)
        entry = entry_path(self.folder, key)
        return entry, None if is_whole(entry, self.names) else pixels


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
