"""A user's own captions, from a table or from text files beside the photos, checked whole."""

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.core.errors import DataError, PhotoError, UsageError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.data.folders import Sidecars, photos_in
from keras_stylecap.data.record import Record
from keras_stylecap.data.table_rows import read_rows
from keras_stylecap.text.styles import style_name
from keras_stylecap.text.tokens import tokenize

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    place: str
    record: Record | None
    problem: str = ""


def read_own_captions(
    source: Path, style: str, known_styles: Collection[str], photos: Path | None = None
) -> list[Record]:
    """Raises one `DataError` with a line for each bad row.

    Args:
        style: Of the captions that name none.
        photos: Where a table's relative paths start. The default is the table's folder.
    """
    if not (style := _style(style)):
        raise UsageError("The style needs a name.")
    if source.is_dir():
        entries = list(_beside_photos(source, style))
    else:
        entries = list(_in_table(source, style, photos or source.parent))
    records = [entry.record for entry in entries if entry.record]
    photos_of = defaultdict(set)
    for record in records:
        photos_of[record.style].add(record.photo)

    def problem_of(entry: _Entry) -> str:
        if not entry.record:
            return entry.problem
        if not tokenize(entry.record.text):
            return "it has no caption"
        own = entry.record.style
        if own != style and own not in known_styles and len(photos_of[own]) == 1:
            return f"only this photo has the style {own!r}; is it a typo, or a comma out of quotes?"
        return ""

    if problems := [f"{x.place}: {problem}" for x in entries if (problem := problem_of(x))]:
        raise DataError("\n  ".join([f"Nothing was trained. Put right in {source}:", *problems]))
    if not records:
        raise DataError(f"{source} has no captions.")
    return records


def _in_table(table: Path, style: str, photos: Path) -> Iterator[_Entry]:
    for row in read_rows(table):
        place = f"line {row.line}"
        if row.problem or not row.image:
            yield _Entry(place, None, row.problem or "it has no image")
        elif photo := _find(row.image, photos):
            yield _Entry(place, Record(row.image, photo, row.caption, _style(row.style) or style))
        else:
            yield _Entry(place, None, f"there is no file {str(photos / row.image)!r}")


def _beside_photos(folder: Path, style: str) -> Iterator[_Entry]:
    sidecars, lacking = Sidecars(".txt"), []
    for found in photos_in(str(folder), recursive=True):
        if isinstance(found, PhotoError):
            raise DataError(str(found))
        photo = Path(found)
        sidecar, short = sidecars.of(photo), photo.with_suffix(".txt")
        if os.path.isfile(sidecar):
            yield from _in_sidecar(sidecar, photo, style)
        elif os.path.isfile(short):
            advice = f"it could be of several photos; name it {sidecar.name!r} for {photo.name!r}"
            yield _Entry(repr(str(short)), None, advice)
        else:
            lacking.append(found)
    if lacking:
        message = "Photos left out for lack of a .txt file: %d, such as %r."
        logger.warning(message, len(lacking), lacking[0])


def _in_sidecar(sidecar: Path, photo: Path, style: str) -> Iterator[_Entry]:
    try:
        for number, text in list(numbered_lines(sidecar)) or [(1, "")]:
            yield _Entry(f"{str(sidecar)!r}, line {number}", Record(photo.name, photo, text, style))
    except DataError as error:
        yield _Entry(repr(str(sidecar)), None, str(error))


def _find(typed: str, photos: Path) -> Path | None:
    """Windows writes backslashes, and macOS may store an accent apart from its letter."""
    slashed = typed.replace("\\", "/")
    forms = (typed, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    paths = (photos / os.path.expanduser(form) for form in forms)
    return next((path for path in paths if os.path.isfile(path)), None)


def _style(typed: str) -> str:
    return style_name(" ".join(unicodedata.normalize("NFKC", typed).split()))
