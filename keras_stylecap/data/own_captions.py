"""A user's own captions, from a table or from text files beside the photos, checked whole."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.core.errors import DataError, PhotoError, UsageError
from keras_stylecap.data.folders import photos_in
from keras_stylecap.data.record import Record
from keras_stylecap.data.sidecars import SidecarLine, Sidecars, read_sidecar, styles_file
from keras_stylecap.data.table import find_photo, typed_style
from keras_stylecap.data.table_rows import read_rows
from keras_stylecap.text.escaping import escaped
from keras_stylecap.text.shared_parts import warn_of_shared_parts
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
    if not (style := typed_style(style)):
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
        if control := re.search(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]", entry.record.text):
            return f"its caption has the character {control[0]!r}, which is no text"
        own = entry.record.style
        if own != style and own not in known_styles and len(photos_of[own]) == 1:
            return f"only this photo has the style {own!r}; is it a typo, or a comma out of quotes?"
        return ""

    if problems := [f"{x.place}: {problem}" for x in entries if (problem := problem_of(x))]:
        lines = [f"Nothing was trained. Put right in {source}:", *dict.fromkeys(problems)]
        raise DataError("\n  ".join(map(escaped, lines)))
    if not records:
        raise DataError(f"{source} has no captions.")
    warn_of_shared_parts(record.text for record in records)
    return records


def _in_table(table: Path, style: str, photos: Path) -> Iterator[_Entry]:
    for row in read_rows(table):
        if row.problem:
            yield _Entry(row.place, None, row.problem)
        elif photo := find_photo(row.image, [photos]):
            yield _Entry(row.place, Record(row.image, photo, row.caption, row.style or style))
        else:
            yield _Entry(row.place, None, f"there is no file {str(photos / row.image)!r}")


def _beside_photos(folder: Path, style: str) -> Iterator[_Entry]:
    sidecars, lacking = Sidecars(".txt"), []
    for found in photos_in(str(folder), recursive=True):
        if isinstance(found, PhotoError):
            raise DataError(str(found))
        photo = Path(found)
        try:
            if doubt := sidecars.doubt_about(photo):
                yield _Entry(repr(found), None, doubt)
            elif os.path.lexists(sidecar := sidecars.of(photo)):
                yield from _in_sidecar(sidecar, photo, style)
            else:
                lacking.append(found)
        except DataError as error:
            yield _Entry(repr(found), None, str(error))
    if lacking:
        message = "Photos left out for lack of a .txt file: %d, such as %r."
        logger.warning(message, len(lacking), lacking[0])


def _in_sidecar(sidecar: Path, photo: Path, style: str) -> Iterator[_Entry]:
    styles = styles_file(sidecar)
    for line in read_sidecar(sidecar) or [SidecarLine("")]:
        place = f"{str(sidecar)!r}, line {line.number}"
        if line.sentence and not line.style and os.path.exists(styles):
            advice = f"give it in {styles.name!r}, or delete that file to teach them all as {style}"
            yield _Entry(place, None, f"lines have changed, so its style is not known; {advice}")
        else:
            own = typed_style(line.style or style)
            yield _Entry(place, Record(photo.name, photo, line.sentence, own))
