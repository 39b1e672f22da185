"""The photos in a folder, and the text files that stand beside them."""

import logging
import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path

from keras_stylecap.core.errors import PhotoError, UsageError

SUFFIXES = frozenset(
    """.jpg .jpeg .jpe .jif .jfif .jfi .pjpeg .pjp .mpo .png .apng .webp .heic .heics .heif .heifs
    .hif .avif .avifs .tif .tiff .bmp .dib .gif""".split()
)
# What stands beside photos as a matter of course, and needs no mention.
_COMPANIONS = frozenset(
    ".txt .caption .csv .tsv .json .jsonl .md .xmp .aae .db .ini .yaml .yml".split()
)
# The thumbnails, snapshots and bins of Synology, QNAP, Windows and macOS's archives.
_SYSTEM_FOLDERS = frozenset(
    "@eadir #recycle #snapshot @__thumb @recycle @recently-snapshot $recycle.bin __macosx".split()
) | {"system volume information", "lost+found"}

logger = logging.getLogger(__name__)


def photos_in(folder: str, recursive: bool = False) -> Iterator[str | PhotoError]:
    """Sorted by name, with an error for each folder that cannot be listed.

    Linked folders come last. Hidden files and folders are passed over, and one warning counts the
    files with other suffixes.
    """
    errors: list[OSError] = []
    others: Counter[str] = Counter()
    found = False
    for file in _files_in(folder, recursive, errors):
        if _is_photo(file.name):
            found = True
            yield file.path
        elif (suffix := Path(file.name).suffix.lower()) not in _COMPANIONS:
            others[suffix or "with no suffix"] += 1
    if others:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(8))
        message = "Files in %r passed over for their suffix: %d (%s)."
        logger.warning(message, folder, others.total(), kinds)
    yield from (PhotoError(f"Cannot read {x.filename}: {x.strerror}.") for x in errors)
    if not (found or errors):
        yield PhotoError(f"No photos {'' if recursive else 'directly '}in the folder {folder}.")


def _files_in(top: str, recursive: bool, errors: list[OSError]) -> Iterator[os.DirEntry[str]]:
    """Each folder is listed once, under its own name if it has one in `top`."""
    waiting, listed, system = deque([top]), set[Path](), 0
    while waiting:
        folder = waiting.popleft()
        real = Path(os.path.realpath(folder))
        # A link to a folder above would bring in all of that folder's other contents.
        if real in listed or real in Path(os.path.realpath(top)).parents:
            logger.warning("%r is passed over: it leads back to %r.", folder, str(real))
            continue
        listed.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            errors.append(error)
            continue
        own: list[str] = []
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            if not os.path.isdir(entry):
                yield entry
            elif recursive and entry.name.lower() in _SYSTEM_FOLDERS:
                system += 1
            elif recursive:
                (waiting if entry.is_symlink() else own).append(entry.path)
        waiting.extendleft(reversed(own))
    if system:
        logger.warning("Folders of thumbnails or deleted files in %r passed over: %d.", top, system)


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
