"""Tells one photo from several."""

import os
from collections.abc import Iterable
from typing import Any

from PIL import Image

from keras_stylecap.vision.regions import Regions

_BATCH_RANK = 4


def is_several(photos: Any) -> bool:
    """A path, bytes, an open file and an array [H, W, 3] can be iterated too, and are one."""
    if hasattr(photos, "read") or isinstance(
        photos, str | os.PathLike | bytes | bytearray | memoryview | Image.Image | Regions
    ):
        return False
    if hasattr(photos, "shape") and len(photos.shape) != 1:  # A column of paths has one axis.
        return len(photos.shape) == _BATCH_RANK
    return isinstance(photos, Iterable)
