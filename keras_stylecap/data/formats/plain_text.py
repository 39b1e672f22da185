"""`--format text`: each photo's name, and a line for each caption."""

import re
from collections.abc import Hashable, Sequence

from keras_stylecap.data.formats.output_format import OutputFormat, Row, caption_fields
from keras_stylecap.data.photo_tasks import PhotoResult
from keras_stylecap.text.escaping import escaped

_KEPT = "(kept)"  # In place of the style that a sidecar does not tell.
_CAPTION = re.compile(r"  (\S+(?: \S+)*)  +(\S.*)")


class PlainText(OutputFormat):
    name = "text"
    own_keys = ("file",)

    def rows(self, result: PhotoResult) -> list[Row]:
        if not result.found:
            return []
        cells = [f"{header}: {cell}" for header, cell in result.task.cells.items() if cell]
        heading = self.path_of(result.task) + f"  ({', '.join(cells)})" * bool(cells)
        lines = [
            (x["style"] or _KEPT, x["sentence"] + " [unfinished]" * (x["finished"] is False))
            for x in map(caption_fields, result.found)
        ]
        return [{"file": escaped(heading), "lines": [tuple(map(escaped, x)) for x in lines]}]

    def dumps(self, rows: Sequence[Row], head: bool = True) -> str:
        lines = []
        for row in rows:
            width = max(len(style) for style, _ in row["lines"])
            lines += [row["file"], *(f"  {style:<{width}}  {text}" for style, text in row["lines"])]
        return "".join(f"{line}\n" for line in lines)

    def loads(self, text: str) -> list[Row]:
        rows: list[Row] = []
        for line in filter(str.strip, text.split("\n")):
            if rows and (caption := _CAPTION.fullmatch(line)):
                rows[-1]["lines"].append(caption.groups())
            else:
                rows.append({"file": line, "lines": []})
        if not all(row["lines"] for row in rows):
            raise ValueError("it has lines that are neither a photo's name nor its captions")
        return rows

    def captions_in(self, row: Row) -> list[tuple[str | None, str]]:
        return [(None if style == _KEPT else style, text) for style, text in row["lines"]]

    def key(self, row: Row) -> Hashable:
        return self.photo_in(row)
