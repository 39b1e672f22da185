"""`--format jsonl`: a line for each photo."""

import json
from collections.abc import Hashable, Sequence
from typing import ClassVar

from keras_stylecap.data.formats.output_format import OutputFormat, Row, caption_fields, check_rows
from keras_stylecap.data.json_files import load_json
from keras_stylecap.data.photo_tasks import PhotoResult


class JsonLines(OutputFormat):
    name = "jsonl"
    own_keys: ClassVar[tuple[str, ...]] = ("file", "captions", "error")

    def rows(self, result: PhotoResult) -> list[Row]:
        captions = [caption_fields(caption) for caption in result.found]
        body = {"error": result.error} if result.error else {"captions": captions}
        return [{"file": self.path_of(result.task), **self.cells_of(result.task), **body}]

    def dumps(self, rows: Sequence[Row], head: bool = True) -> str:
        joined: dict[Hashable, Row] = {}
        for number, row in enumerate(rows):  # A second style joins the photo's line.
            key = self.key(row) if "captions" in row else number
            if first := joined.get(key):
                more = [caption for caption in row["captions"] if caption not in first["captions"]]
                row = first | {"captions": first["captions"] + more}
            joined[key] = row
        return "".join(f"{json.dumps(row)}\n" for row in joined.values())

    def loads(self, text: str) -> list[Row]:
        *lines, last = text.split("\n")
        rows = [load_json(line) for line in lines if line.strip()]
        try:
            rows += [load_json(last)] if last.strip() else []
        except ValueError:
            if not rows:
                raise
        check_rows(rows, **{self.own_keys[0]: str})
        for row in rows:
            if "captions" in row or "error" not in row:
                check_rows([row], captions=list)
                check_rows(row["captions"], sentence=str, style=str | None)
        return rows

    def captions_in(self, row: Row) -> list[tuple[str | None, str]]:
        return [(x["style"] or None, x["sentence"]) for x in row.get("captions", ())]
