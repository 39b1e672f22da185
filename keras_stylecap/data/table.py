"""The one reader of tables: CSV, JSON Lines or a JSON list, as people save them."""

import json
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines, read_text
from keras_stylecap.data.csv_cells import (
    DELIMITERS,
    MAX_CELL,
    TOO_LONG,
    CsvRecord,
    csv_records,
    names_a_photo,
)
from keras_stylecap.data.json_files import check_depth, load_json, looks_like_json
from keras_stylecap.data.table_columns import Columns, key_of
from keras_stylecap.text.styles import style_name

logger = logging.getLogger(__name__)

HEADER_WITHIN = 1000
# What spreadsheets, R, pandas and databases write for no value.
_MISSING = frozenset(
    r"""NA na N/A n/a <NA> NaN nan NULL null None none \N - #N/A #NAME? #REF! #VALUE! #NULL! #NUM!
    #DIV/0! #ERROR! #SPILL!""".split()
)
_PROSE = ("caption", "subject", "include", "avoid")  # Their cells may hold a comma.


class NoHeaderError(DataError):
    """The file may be in a format that has none."""


class TableRow(NamedTuple):
    """One row. `problem` says why it cannot be used.

    Args:
        place: Such as "line 3".
        values: Of the columns that were asked for, those with a value. JSON's keep their type.
        cells: The text of every column, by its header.
        headers: The headers of the columns that were asked for.
    """

    place: str
    values: dict[str, list[Any]]
    cells: dict[str, str]
    headers: dict[str, list[str]]
    problem: str = ""

    def text(self, column: str) -> str:
        """Raises a `ValueError` if it is anything else."""
        [value] = self.values.get(column, [""])
        if not isinstance(value, str):
            raise ValueError(f"its {column} is not a string")
        return value

    def image(self) -> str:
        """Raises a `ValueError` with the row's problem, if it has one."""
        if self.problem or "image" not in self.values:
            raise ValueError(self.problem or "it has no image")
        [header] = self.headers["image"]
        return self.cells[header] if key_of(header) == "imageid" else self.text("image")

    def cells_besides(self, columns: Iterable[str]) -> dict[str, str]:
        read = {header for column in columns for header in self.headers.get(column, ())}
        return {header: cell for header, cell in self.cells.items() if header not in read}


def read_table(path: Path, columns: Columns) -> list[TableRow]:
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"):
        raise DataError(f"{path} is a spreadsheet's own format. Save it as CSV, in UTF-8.")
    text = read_text(path)
    if path.suffix.lower() in (".json", ".jsonl") or looks_like_json(text):
        return list(_json_rows(path, text, columns))
    return list(_csv_rows(path, text.split("\n"), columns))


def find_photo(typed: str, folders: Sequence[Path]) -> Path | None:
    """Windows writes backslashes, and macOS may store an accent apart from its letter."""
    slashed = typed.replace("\\", "/")
    forms = (typed, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    if "\0" in typed:
        return None
    paths = (folder / os.path.expanduser(form) for folder in folders for form in forms)
    return next((path for path in paths if os.path.isfile(path)), None)


def typed_style(typed: str) -> str:
    return style_name(" ".join(unicodedata.normalize("NFKC", typed).split()).rstrip("."))


def warn_of_places(path: Path, places: Sequence[str], warning: str) -> None:
    if places:
        more = f" and {len(places) - 5:,} more" * (len(places) > 5)
        logger.warning("%r, %s%s: %s", str(path), ", ".join(places[:5]), more, warning)


def _csv_rows(path: Path, lines: list[str], columns: Columns) -> Iterator[TableRow]:
    delimiter, header = _header(path, lines, columns)
    try:
        places = columns.find_in(header.cells)
    except ValueError as error:
        raise DataError(f"{path}, line {header.line}: {error}.") from error
    names = _distinct(header.cells)
    [image], keys = places["image"], [key_of(cell) for cell in header.cells[: len(names)]]
    prose = [index for column in _PROSE for index in places.get(column, ())]
    titles, cut = [], []
    for record in csv_records(lines, delimiter):
        place, cells = f"line {record.line}", record.cells + [""] * len(names)
        if record.line < header.line and not any(map(names_a_photo, record.text.split(delimiter))):
            titles += [place] * (sum(map(bool, cells)) > 1)
        elif record.problem:
            yield TableRow(place, {}, {}, {}, record.problem)
        elif key_of(cells[image]) != keys[image] or list(map(key_of, cells[: len(keys)])) != keys:
            row = _row(place, names, cells[: len(names)], places)
            if any(cells[len(names) :]):
                problem = (
                    f"it has more cells than the header; put text with {delimiter!r} in quotes"
                )
                row = row._replace(problem=problem)
            elif f"{delimiter} " not in header.text:
                cut += [place] * any(_is_cut(record, index, delimiter) for index in prose)
            yield row
    warn_of_places(path, titles, "passed over, as a title above the header.")
    warn_of_places(
        path,
        cut,
        f"the text after '{delimiter} ' is read as the next column. If it is not, quote it.",
    )


def _header(path: Path, lines: list[str], columns: Columns) -> tuple[str, CsvRecord]:
    """The record with the most known names, since a title such as "Photos" may have one too."""
    found = []
    for delimiter in DELIMITERS:
        records = list(islice(csv_records(lines, delimiter), HEADER_WITHIN))
        has_photo = [any(map(names_a_photo, record.cells)) for record in records] + [False]
        for index, record in enumerate(records):
            if not has_photo[index] and (count := columns.count_in(record.cells)):
                merit = (count, sum(map(bool, record.cells)) > 1, has_photo[index + 1])
                found.append((merit, delimiter, record))
    if not found:
        raise NoHeaderError(
            f"{path} has no header with {' and '.join(columns.needed)} in its first "
            f"{HEADER_WITHIN:,} rows. It starts with {lines[0][:80]!r}. A table is CSV, with "
            "commas, semicolons, tabs or pipes, or JSON Lines, in UTF-8."
        )
    return max(found, key=lambda candidate: candidate[0])[1:]


def _distinct(header: Sequence[str]) -> list[str]:
    """A name for each column, up to the last that has one."""
    names: dict[str, None] = {}
    for number, name in enumerate(header[: max(i for i, x in enumerate(header) if x) + 1], start=1):
        while not name or name in names:
            name = f"{name} (column {number})".strip()
        names[name] = None
    return list(names)


def _is_cut(record: CsvRecord, index: int, delimiter: str) -> bool:
    """Whether a cell without quotes ends as a clause does: at a delimiter and a space."""
    cell, following = [*record.cells[index : index + 2], "", ""][:2]
    return bool(cell and following) and f"{delimiter}{cell}{delimiter} " in delimiter + record.text


def _json_rows(path: Path, text: str, columns: Columns) -> Iterator[TableRow]:
    if not text.lstrip().startswith("["):
        for number, line in numbered_lines(path):
            if line == "{" and number == 1:
                raise DataError(
                    f"{path} is one JSON object. A table has one on each line, or a list."
                )
            yield _json_row(f"line {number}", line, columns, is_parsed=False)
        return
    try:
        items = load_json(text)
    except ValueError as error:
        raise DataError(f"{path} is not a JSON list: {error}.") from error
    for number, item in enumerate(items, start=1):
        yield _json_row(f"item {number}", item, columns, is_parsed=True)


def _json_row(place: str, item: Any, columns: Columns, is_parsed: bool) -> TableRow:
    try:
        item = item if is_parsed else load_json(item)
        if not isinstance(item, dict):
            raise ValueError(f"it is not an object with {' and '.join(columns.needed)}")
        check_depth(item)
        row = _row(place, list(item), list(item.values()), columns.find_in(list(item)))
        if any(len(cell) > MAX_CELL for cell in row.cells.values()):
            raise ValueError(TOO_LONG)
    except ValueError as error:
        return TableRow(place, {}, {}, {}, str(error))
    return row


def _row(place: str, names: list[str], given: list[Any], places: dict[str, list[int]]) -> TableRow:
    given = [x.strip() if isinstance(x, str) else "" if x is None else x for x in given]
    texts = [x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in given]
    values = {
        column: filled
        for column, own in places.items()
        if (
            filled := [
                given[index] for index in own if texts[index] and texts[index] not in _MISSING
            ]
        )
    }
    headers = {column: [names[index] for index in own] for column, own in places.items()}
    return TableRow(place, values, dict(zip(names, texts, strict=True)), headers)


def refuse_written_list(column: str, cell: str) -> None:
    """pandas saves a list as `['a', 'b']`, whose words would run together."""
    if re.match(r"""[\[({]\s*["']""", cell) and re.search(r"""["'],?[\])}]$""", cell):
        raise ValueError(f"its {column} is a list written as text; save it as JSON Lines")
