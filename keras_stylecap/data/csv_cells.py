"""CSV text as records of cells, and cells that a spreadsheet will not run."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keras_stylecap.data.folders import SUFFIXES

DELIMITERS = ",;\t|"
MAX_CELL = 131_072  # The csv module's own.
TOO_LONG = f"it has a cell of more than {MAX_CELL:,} characters"
_MAX_RESTARTS = 100  # Each may read the rest of the file again.

# Excel parts cells at semicolons in many locales. Apostrophes count, so a guard can be undone.
_FORMULA = r"'*(?:\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_START = r"(?:^|(?<=;)(?! ))"


class CsvRecord(NamedTuple):
    """`problem` says why it has no cells."""

    line: int
    text: str
    cells: list[str]
    problem: str = ""


def csv_records(lines: Sequence[str], delimiter: str) -> Iterator[CsvRecord]:
    """Those that are not empty. After a bad quote, reading goes on at the next line."""
    start = restarts = 0
    while start < len(lines):
        cells, count, problem = _record_at(lines, start, delimiter)
        if problem and count > 1:
            restarts, count = restarts + 1, 1
            if restarts > _MAX_RESTARTS:
                yield CsvRecord(start + 1, "", [], "so many quotes are open that no more is read")
                return
        text = "\n".join(lines[start : start + count])
        if problem and delimiter in "\t|" and len(text) <= MAX_CELL:
            # Such files are often written with no quoting, so a quote is part of the text.
            cells, problem = text.split(delimiter), ""
        cells = [unguarded(cell.strip()) for cell in cells]
        if problem or any(cells):
            yield CsvRecord(start + 1, text, cells, problem)
        start += count


def names_a_photo(cell: str) -> bool:
    return "." + cell.strip(' "').rpartition(".")[2].lower() in SUFFIXES and "." in cell


def guarded(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    if re.fullmatch(r"-[0-9]+([.,][0-9]+)?", cell):
        return cell
    return re.sub(f"{_START}(?={_FORMULA})", "'", cell)


def unguarded(cell: str) -> str:
    return re.sub(f"{_START}'(?={_FORMULA})", "", cell) if "'" in cell else cell


def _record_at(lines: Sequence[str], start: int, delimiter: str) -> tuple[list[str], int, str]:
    """Its cells, how many lines it takes, and its problem."""
    rest = (f"{lines[index]}\n" for index in range(start, len(lines)))
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        is_long = "limit" in str(error) and reader.line_num == 1
        return [], reader.line_num, TOO_LONG if is_long else f"its quotes do not pair up ({error})"
    count = reader.line_num
    if count > 1 and sum(_is_a_row(x, delimiter) for x in lines[start : start + count]) > 1:
        return [], count, f"its quote closes only on line {start + count}, and takes in other rows"
    if any(len(cell) > MAX_CELL for cell in cells):  # Any library may raise the module's limit.
        return [], count, TOO_LONG
    return cells, count, ""


def _is_a_row(line: str, delimiter: str) -> bool:
    cells = [cell for cell in line.split(delimiter) if cell.strip()]
    return len(cells) > 1 and sum(map(names_a_photo, cells)) == 1
