"""The photos in a folder, and the text files that stand beside them."""

import os
from collections.abc import Iterator
from pathlib import Path

from keras_stylecap.core.errors import PhotoError

SUFFIXES = frozenset(".jpg .jpeg .jfif .png .webp .heic .heif .avif .tif .tiff .bmp .gif".split())


def photos_in(folder: str, recursive: bool = False) -> Iterator[str | PhotoError]:
    """Sorted by name, with an error for each folder that cannot be listed.

    Hidden files and folders are passed over, and so are links to folders, which could loop.
    """
    errors: list[OSError] = []
    found = False
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(name for name in folders if recursive and not name.startswith("."))
        for name in sorted(filter(_is_photo, names)):
            found = True
            yield os.path.join(parent, name)
    yield from (PhotoError(f"Cannot read {x.filename}: {x.strerror}.") for x in errors)
    if not (found or errors):
        yield PhotoError(f"No photos {'' if recursive else 'directly '}in the folder {folder}.")


def _is_photo(name: str) -> bool:
    return Path(name).suffix.lower() in SUFFIXES and not name.startswith(".")
