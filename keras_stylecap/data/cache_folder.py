"""The folder of the feature and region caches as a whole. It imports no TensorFlow."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

DEFAULT_ROOT = Path("~/.cache/keras_stylecap/features")

_PARTS = ("v1", "v2", "regions")
# An entry, a note of the index, or what a killed run left of either.
_OWN_NAME = re.compile(r"([0-9a-f]{64}|\.[0-9a-f]{32}\.[0-9a-f]+)(\.npz)?")


def make_private(root: Path) -> None:
    """Features describe a user's photos, so a new `root` is closed to other users.

    So is the default one, which earlier releases left open. Any other that exists may be shared
    on purpose, and keeps its permissions.
    """
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root == DEFAULT_ROOT.expanduser():
        with suppress(OSError):  # A read-only cache still serves.
            for folder in (root.parent, root):
                folder.chmod(0o700)


def cached_files(root: Path) -> Iterator[Path]:
    """Only those that a cache wrote, since `root` could be any folder."""
    for part in _PARTS:
        for parent, _, names in os.walk(root / part):
            if re.fullmatch("[0-9a-f]{2}", os.path.basename(parent)):
                yield from (Path(parent, name) for name in names if _OWN_NAME.fullmatch(name))


def clear(root: Path) -> None:
    folders = set()
    for file in cached_files(root):
        file.unlink(missing_ok=True)
        folders.add(file.parent)
    for folder in folders:
        with suppress(OSError):  # It stops at a folder that is not empty.
            while folder != root:
                folder.rmdir()
                folder = folder.parent
