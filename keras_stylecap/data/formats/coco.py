"""`--format coco`: one list, as COCO's scorers read it."""

import json
from collections import defaultdict
from collections.abc import Sequence

from keras_stylecap.data.formats.output_format import OutputFormat, Row, caption_fields, check_rows
from keras_stylecap.data.json_files import load_json
from keras_stylecap.data.photo_tasks import PhotoResult
from keras_stylecap.data.record import photo_id


class Coco(OutputFormat):
    name = "coco"
    own_keys = ("file", "image_id", "caption", "style", "score")
    streams = False
    marks_unfinished = False

    def rows(self, result: PhotoResult) -> list[Row]:
        file, cells = self.path_of(result.task), self.cells_of(result.task)
        return [
            {"image_id": photo_id(file), "caption": x["text"], "style": x["style"]}
            | {"score": x["score"], "file": file, **cells}
            for x in map(caption_fields, result.found)
        ]

    def dumps(self, rows: Sequence[Row], head: bool = True) -> str:
        """Photos that would share an id get their paths as ids."""
        photos = defaultdict(set)
        for row in rows:
            photos[photo_id(row["file"])].add(self.photo_in(row))
        rows = [
            row | {"image_id": row["file"]} if len(photos[photo_id(row["file"])]) > 1 else row
            for row in rows
        ]
        return json.dumps(rows, indent=1) + "\n"

    def loads(self, text: str) -> list[Row]:
        if not isinstance(rows := load_json(text), list):
            raise ValueError("it is not a list")
        check_rows(rows, file=str, image_id=int | str, caption=str, style=str | None, score=object)
        return rows
