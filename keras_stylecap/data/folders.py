"""The photos in a folder, and the text files that stand beside them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from keras_stylecap.core.errors import PhotoError, UsageError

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


class Sidecars:
    """Names a photo's text file: `a.txt`, or `a.jpg.txt` where another photo could claim that."""

    def __init__(self, suffix: str) -> None:
        self.suffix = f".{suffix.removeprefix('.')}"
        if not re.fullmatch(r"\.\w+", self.suffix) or self.suffix.lower() in SUFFIXES:
            raise UsageError(f"A sidecar needs a suffix such as .txt, not {suffix!r}.")
        self._claims: dict[Path, Counter[str]] = {}

    def of(self, photo: Path) -> Path:
        long = photo.with_name(photo.name + self.suffix)
        # `os.path`, because `Path.exists` raises on a name that is too long.
        if os.path.exists(long) or not _is_photo(photo.name) or self._is_shared(photo):
            return long
        return photo.with_suffix(self.suffix)

    def _is_shared(self, photo: Path) -> bool:
        if photo.parent not in self._claims:
            photos = [path for path in photo.parent.glob("*") if _is_photo(path.name)]
            # Without letter case, as many file systems are.
            names = (name.casefold() for path in photos for name in (path.stem, path.name))
            self._claims[photo.parent] = Counter(names)
        return self._claims[photo.parent][photo.stem.casefold()] > 1


def _is_photo(name: str) -> bool:
    return Path(name).suffix.lower() in SUFFIXES and not name.startswith(".")
