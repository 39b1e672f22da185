"""The rows of a CSV or JSON Lines table, as spreadsheets and people save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines, read_text

# A column's own name comes first, and wins over the others.
NAMES = {
    "image": "image photo file filename path imagepath imagefile imagename filepath".split(),
    "caption": "caption text description".split(),
    "style": "style tone".split(),
}
DELIMITERS = ",;\t"


class Row(NamedTuple):
    """`problem` says why a row has no cells."""

    line: int
    image: str = ""
    caption: str = ""
    style: str = ""
    problem: str = ""


def read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise DataError(f"{path} is a spreadsheet's own format. Save it as CSV, in UTF-8.")
    text = read_text(path)
    if path.suffix.lower() == ".jsonl" or text.lstrip().startswith("{"):
        return [_json_row(number, line) for number, line in numbered_lines(path)]
    for delimiter in DELIMITERS:
        records = _csv_records(text, delimiter)
        for line, cells in records:
            if isinstance(cells, list) and _is_header(cells):
                try:
                    columns = _columns(cells)
                except ValueError as error:
                    raise DataError(f"{path}, line {line}: {error}.") from error
                width = max(index for index, cell in enumerate(cells) if cell) + 1
                return [_csv_row(*record, columns, width) for record in records]
    raise DataError(
        f"{path} has no header with the columns image and caption. A table is CSV, with commas, "
        "semicolons or tabs, or JSON Lines."
    )


def _csv_records(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """Those that are not empty, each with the line that it starts on."""
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            if any(cells := [cell.strip() for cell in next(reader)]):
                yield line, cells
        except csv.Error as error:
            yield line, error
        except StopIteration:
            return


def _csv_row(line: int, cells: list[str] | csv.Error, columns: dict[str, int], width: int) -> Row:
    if isinstance(cells, csv.Error):
        return Row(line, problem=f"its quotes do not pair up ({cells})")
    if any(cells[width:]):
        return Row(line, problem="it has more cells than the header; put the caption in quotes")
    return Row(line, **{name: cells[i] for name, i in columns.items() if i < len(cells)})


def _json_row(line: int, text: str) -> Row:
    try:
        values = json.loads(text)
        if not isinstance(values, dict):
            raise ValueError("it is not an object with an image and a caption")
        given = list(values.values())
        cells = {name: given[i] for name, i in _columns(list(values)).items()}
        if odd := [name for name, cell in cells.items() if not isinstance(cell, str | None)]:
            raise ValueError(f"its {odd[0]} is not a string")
    except json.JSONDecodeError as error:
        return Row(line, problem=f"it is not one JSON object ({error.msg})")
    except ValueError as error:
        return Row(line, problem=str(error))
    return Row(line, **{name: (cell or "").strip() for name, cell in cells.items()})


def _is_header(cells: Sequence[str]) -> bool:
    keys = set(map(_key, cells))
    return all(keys.intersection(NAMES[column]) for column in ("image", "caption"))


def _columns(header: Sequence[str]) -> dict[str, int]:
    keys, columns = [_key(cell) for cell in header], {}
    for column, names in NAMES.items():
        wanted = [column] if column in keys else names
        found = [index for index, key in enumerate(keys) if key in wanted]
        if len(found) > 1:
            both = " and ".join(repr(header[index]) for index in found)
            raise ValueError(f"each of {both} could be the {column}; rename all but one")
        if found:
            columns[column] = found[0]
    return columns


def _key(name: str) -> str:
    """`File name`, `file_name` and `Filenames` are one."""
    return re.sub(r"[\W_]", "", name.lower()).removesuffix("s")
