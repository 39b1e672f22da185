"""The results of `stylecap caption` and `stylecap detect`, on standard output."""

import json
import sys
from typing import Self

from keras_stylecap.core.errors import StylecapError
from keras_stylecap.data.formats.output_format import OutputFormat, Row
from keras_stylecap.data.formats.spreadsheet import BOM, Spreadsheet
from keras_stylecap.data.photo_tasks import PhotoResult
from keras_stylecap.text.escaping import escaped


class CaptionPrinter:
    """Prints each result at once or, if the format needs them all, however the run ends."""

    def __init__(self, format: OutputFormat) -> None:
        self._format, self._rows = format, list[Row]()
        self._has_begun = False
        # A CSV file is UTF-8 with its own line ends, whatever the console's are.
        self._as_bytes = isinstance(format, Spreadsheet) and not sys.stdout.isatty()

    def add(self, result: PhotoResult) -> None:
        if self._format.streams:
            self._print(self._format.dumps(self._format.rows(result), head=not self._has_begun))
        else:
            self._rows += self._format.rows(result)
        self._has_begun = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        if not self._format.streams and (self._has_begun or not isinstance(error, StylecapError)):
            self._print(self._format.dumps(self._rows))

    def _print(self, text: str) -> None:
        if self._as_bytes:
            sys.stdout.buffer.write(text.encode())
        else:
            lines = text.removeprefix(BOM).replace("\r\n", "\n").split("\n")
            sys.stdout.write("\n".join(map(printable, lines)))
        sys.stdout.flush()


def print_objects(result: PhotoResult, threshold: float) -> None:
    objects = [region for region in result.found if region.score > threshold]
    width = max((len(region.label) for region in objects), default=0)
    lines = [
        f"{region.label:<{width}}  {region.score:.2f}  {[round(x) for x in region.box]}  "
        + ", ".join(f"{name} {p:.2f}" for name, p in region.attributes.items())
        for region in objects
    ]
    if not result.error:
        lines = [f"  {printable(line.rstrip())}" for line in lines or ["no objects"]]
        print(printable(result.task.file), *lines, sep="\n", flush=True)


def print_regions(result: PhotoResult) -> None:
    regions = [
        {
            "box": [round(edge, 2) for edge in region.box],
            "label": region.label,
            "score": round(region.score, 4),
            "attributes": {name: round(p, 4) for name, p in region.attributes.items()},
        }
        for region in result.found
    ]
    body = {"error": result.error} if result.error else {"regions": regions}
    print(json.dumps({"file": result.task.file, **body}), flush=True)


def printable(text: str) -> str:
    """Escapes control characters, and those that the console's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return escaped(text).encode(encoding, "backslashreplace").decode(encoding)
