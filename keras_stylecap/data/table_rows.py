"""The captions in a table, for `finetune` and `evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.table import (
    TableRow,
    read_table,
    refuse_written_list,
    typed_style,
    warn_of_places,
)
from keras_stylecap.data.table_columns import Columns

_COLUMNS = Columns(("image", "caption"), ("style", "error"))
# `stylecap caption` writes these, so nobody expects them to be read.
_OUR_OWN = {"confidence", "finished", "retrieved", "score", "image_id"}


class Row(NamedTuple):
    """One caption. `problem` says why a row has no cells."""

    place: str
    image: str = ""
    caption: str = ""
    style: str = ""
    problem: str = ""


def read_rows(path: Path, plain: bool = False) -> list[Row]:
    """A row for each caption, in order.

    Args:
        plain: Of a caption in our JSON Lines, take the `text` and not the `sentence`.
    """
    rows: list[Row] = []
    failed, ignored = [], dict[str, None]()
    for row in read_table(path, _COLUMNS):
        row = _with_corrected_text(row)
        captions = row.values.get("caption")
        if captions == [[]] or (not captions and "error" in row.values):
            failed.append(row.place)
            continue
        ignored |= dict.fromkeys(name for name, x in row.cells_besides(row.headers).items() if x)
        try:
            rows += list(_captions_in(row, plain))
        except ValueError as error:
            rows.append(Row(row.place, problem=str(error)))
    warn_of_places(path, failed, "left out, since the photo got no caption.")
    if names := [repr(name) for name in ignored if name not in _OUR_OWN]:
        advice = "not read. The columns that are read are image, caption and style."
        warn_of_places(path, names, advice)
    return rows


def read_sound_rows(path: Path, plain: bool = False) -> list[Row]:
    """Raises a `DataError` at the first row that has a problem."""
    rows = read_rows(path, plain)
    if bad := next((row for row in rows if row.problem), None):
        raise DataError(f"{path}, {bad.place}: {bad.problem}.")
    return rows


def _with_corrected_text(row: TableRow) -> TableRow:
    """In our `metadata.jsonl`, `text` repeats the first caption, and is what people correct."""
    match row.values.get("caption"), row.cells.get("text"):
        case [[dict(first), *rest]], str(text) if text:
            captions = [[first | {"sentence": text, "text": text}, *rest]]
            cells = row.cells | {"text": ""}
            return row._replace(values=row.values | {"caption": captions}, cells=cells)
    return row


def _captions_in(row: TableRow, plain: bool) -> Iterator[Row]:
    image, style = row.image(), row.text("style")
    for value in row.values.get("caption", [""]):
        by_style = value if isinstance(value, dict) else {style: value}
        for own_style, items in by_style.items():
            for item in items if isinstance(items, list) else [items]:
                text, item_style = _caption(item, plain)
                yield Row(row.place, image, text, typed_style(item_style or own_style))


def _caption(item: Any, plain: bool) -> tuple[str, str]:
    style = ""
    if isinstance(item, dict):
        keys = ("text", "sentence") if plain else ("sentence", "text")
        item, style = (
            next((item[key] for key in keys if key in item), None),
            item.get("style") or "",
        )
    if not isinstance(item, str) or not isinstance(style, str):
        raise ValueError("its caption is not a string, or a list of them")
    refuse_written_list("caption", item)
    return item.strip(), style
