"""`--format csv`: a row for each caption, as Excel opens it."""

import csv
import io
from collections.abc import Hashable, Sequence
from typing import Any

from keras_stylecap.data.csv_cells import guarded
from keras_stylecap.data.formats.output_format import OutputFormat, Row, caption_fields
from keras_stylecap.data.photo_tasks import PhotoResult

BOM = "\ufeff"  # Without it, Excel does not read UTF-8.
_DETAILS = ("confidence", "finished", "retrieved")


class Spreadsheet(OutputFormat):
    """Rows hold their cells as they are written, guarded against running as formulas."""

    name = "csv"
    own_keys = ("file", "style", "caption", *_DETAILS, "error")

    def rows(self, result: PhotoResult) -> list[Row]:
        start = {"file": self.path_of(result.task), **self.cells_of(result.task)}
        captions = [
            {"style": x["style"], "caption": x["sentence"], **{key: x[key] for key in _DETAILS}}
            for x in map(caption_fields, result.found)
        ]
        # A failed row keeps its styles, so that the file can be given to `--table` again.
        failed = {"style": ", ".join(result.task.options.get("style", ())), "error": result.error}
        empty = dict.fromkeys(self.own_keys[1:])
        return [
            {_cell(key): _cell(value) for key, value in (start | empty | own).items()}
            for own in captions or [failed]
        ]

    def dumps(self, rows: Sequence[Row], head: bool = True) -> str:
        ours = ["file", *map(_cell, self.columns.values()), *self.own_keys[1:]]
        header = dict.fromkeys([*ours, *(key for row in rows for key in row)])
        text = io.StringIO()
        writer = csv.DictWriter(text, header)
        if head:
            text.write(BOM)
            writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def loads(self, text: str) -> list[Row]:
        try:
            header, *records = filter(None, csv.reader(io.StringIO(text)))
        except csv.Error as error:
            raise ValueError(error) from error
        if not set(self.own_keys) <= set(header) or len(set(header)) < len(header):
            raise ValueError(f"its header does not have {','.join(self.own_keys)}, once each")
        if records and len(records[-1]) < len(header) and not text.endswith("\n"):
            records.pop()
        if any(len(record) != len(header) for record in records):
            raise ValueError("a row has more or fewer cells than the header")
        return [dict(zip(header, record, strict=True)) for record in records]

    def key(self, row: Row) -> Hashable:
        return self.photo_in(row), *(row.get(_cell(name), "") for name in self.columns.values())


def _cell(value: Any) -> str:
    text = "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)
    return guarded(text.encode(errors="backslashreplace").decode())
