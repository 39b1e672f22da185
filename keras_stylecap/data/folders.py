"""The photos in a folder."""

import logging
import os
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path

from keras_stylecap.core.errors import PhotoError

SUFFIXES = frozenset(
    """.jpg .jpeg .jpe .jif .jfif .jfi .pjpeg .pjp .mpo .png .apng .webp .heic .heics .heif .heifs
    .hif .avif .avifs .tif .tiff .bmp .dib .gif""".split()
)
# What stands beside photos as a matter of course, and needs no mention.
_COMPANIONS = frozenset(
    ".txt .styles .caption .csv .tsv .json .jsonl .md .xmp .aae .db .ini .yaml .yml".split()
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
        if is_photo(file.name):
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


def is_listed(path: str) -> bool:
    """Whether `photos_in` would find the file at `path`, which starts within its folder."""
    *folders, name = path.split("/")
    is_passed_over = (x.startswith(".") or x.lower() in _SYSTEM_FOLDERS for x in folders)
    return is_photo(name) and not any(is_passed_over)


def is_photo(name: str) -> bool:
    return Path(name).suffix.lower() in SUFFIXES and not name.startswith(".")
