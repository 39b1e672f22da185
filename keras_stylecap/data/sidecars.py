"""The text files that stand beside photos, with a caption on each line."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import numbered_lines, write_whole
from keras_stylecap.data.folders import SUFFIXES, is_photo


class SidecarLine(NamedTuple):
    sentence: str
    style: str | None = None
    number: int = 1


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
        if os.path.exists(long) or not is_photo(photo.name) or self._is_shared(photo):
            return long
        return photo.with_suffix(self.suffix)

    def doubt_about(self, photo: Path) -> str:
        """Says so if `a.txt` has captions, perhaps corrected ones, that `a.jpg.txt` would hide."""
        own, short = self.of(photo), photo.with_suffix(self.suffix)
        # `a.jpg.txt` is of `a.jpg`, whatever `a.jpg.png` might claim.
        if own == short or not is_photo(photo.name) or os.path.isfile(photo.with_suffix("")):
            return ""
        if not (hidden := _sentences(short)) or hidden == _sentences(own):
            return ""
        if os.path.exists(own):
            return f"{photo.name!r} has both {short.name!r} and {own.name!r}; delete the wrong one"
        return f"{short.name!r} could be of several photos; name it {own.name!r} for {photo.name!r}"

    def _is_shared(self, photo: Path) -> bool:
        if photo.parent not in self._claims:
            photos = [path for path in photo.parent.glob("*") if is_photo(path.name)]
            # Without letter case, as many file systems are.
            names = (name.casefold() for path in photos for name in (path.stem, path.name))
            self._claims[photo.parent] = Counter(names)
        return self._claims[photo.parent][photo.stem.casefold()] > 1


def read_sidecar(path: Path) -> list[SidecarLine]:
    """Nothing if it is empty or not there. A line has a style only if `styles_file` tells it."""
    lines = _lines(path)
    sentences = [sentence for _, sentence in lines]
    noted = [line.partition("\t") for _, line in _lines(styles_file(path))]
    style_of = {sentence: style for style, _, sentence in noted}
    styles = [style_of.get(sentence) for sentence in sentences]
    if len(noted) == len(lines) and all(
        sentence == was or sentence not in style_of
        for sentence, (_, _, was) in zip(sentences, noted, strict=True)
    ):  # No line has moved, so a corrected one has the style of the one that it replaces.
        styles = [style for style, _, _ in noted]
    return [SidecarLine(x, style, n) for (n, x), style in zip(lines, styles, strict=True)]


def write_sidecar(path: Path, lines: Sequence[SidecarLine], replace: bool) -> bool:
    """False if it was left alone, because it has captions."""
    sentences = [re.sub(r"[\r\n]+", " ", line.sentence).strip() for line in lines]
    if replace:
        write_whole(path, _encoded(sentences))
    elif not _create(path, _encoded(sentences)):
        return False
    if noted := [f"{x.style}\t{text}" for x, text in zip(lines, sentences, strict=True) if x.style]:
        write_whole(styles_file(path), _encoded(noted))
    elif os.path.isfile(styles_file(path)):
        styles_file(path).unlink()
    return True


def styles_file(sidecar: Path) -> Path:
    """Has `style<TAB>caption` for each line. The sidecar stays bare, as other programs need it."""
    return sidecar.with_name(f"{sidecar.name}.styles")


def _create(path: Path, content: bytes) -> bool:
    if os.path.lexists(path) and not _lines(path):
        path.unlink(missing_ok=True)
    try:
        file = path.open("xb")  # A check and then a move could replace a file made in between.
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except OSError:
        path.unlink()  # Half a caption would count as done.
        raise
    return True


def _lines(path: Path) -> list[tuple[int, str]]:
    if not os.path.lexists(path):
        return []
    if not os.path.isfile(path):  # Reading a pipe would hang.
        raise DataError(f"Cannot read {path}: it is not a file.")
    return list(numbered_lines(path))


def _sentences(path: Path) -> list[str]:
    return [sentence for _, sentence in _lines(path)]


def _encoded(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
