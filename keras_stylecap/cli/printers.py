"""The output formats of `stylecap caption` and `stylecap detect`."""

import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from keras_stylecap.core.results import Caption
from keras_stylecap.data.record import photo_id


class Result(NamedTuple):
    file: str
    found: list[Any]  # Captions or regions.
    error: str | None = None


def print_text(results: Iterable[Result]) -> None:
    for result in results:
        if result.found:
            width = max(len(caption.style) for caption in result.found)
            lines = [f"  {caption.style:<{width}}  {caption.sentence}" for caption in result.found]
            print(printable(result.file), *lines, sep="\n", flush=True)


def print_jsonl(results: Iterable[Result]) -> None:
    for result in results:
        captions = [_as_json(caption) for caption in result.found]
        _print_line(result, {"captions": captions})


def print_coco(results: Iterable[Result]) -> None:
    rows = [
        {"image_id": photo_id(file), "caption": caption.text, **_details(caption), "file": file}
        for file, captions, _ in results
        for caption in captions
    ]
    json.dump(rows, sys.stdout, indent=1)
    print()


def print_objects(results: Iterable[Result], threshold: float) -> None:
    for file, regions, error in results:
        objects = [region for region in regions if region.score > threshold]
        width = max((len(region.label) for region in objects), default=0)
        lines = [
            f"{region.label:<{width}}  {region.score:.2f}  {[round(x) for x in region.box]}  "
            + ", ".join(f"{name} {p:.2f}" for name, p in region.attributes.items())
            for region in objects
        ]
        if not error:
            lines = [f"  {printable(line.rstrip())}" for line in lines or ["no objects"]]
            print(printable(file), *lines, sep="\n", flush=True)


def print_regions(results: Iterable[Result]) -> None:
    for result in results:
        regions = [
            {
                "box": [round(edge, 2) for edge in region.box],
                "label": region.label,
                "score": round(region.score, 4),
                "attributes": {name: round(p, 4) for name, p in region.attributes.items()},
            }
            for region in result.found
        ]
        _print_line(result, {"regions": regions})


def printable(text: str) -> str:
    """Escapes control characters and unencodable ones, which a file name may contain."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _print_line(result: Result, body: dict[str, Any]) -> None:
    body = {"error": result.error} if result.error else body
    print(json.dumps({"file": result.file, **body}), flush=True)


def _as_json(caption: Caption) -> dict[str, Any]:
    return {
        "text": caption.text,
        "sentence": caption.sentence,
        **_details(caption),
        "confidence": None if caption.confidence is None else round(caption.confidence, 3),
        "finished": caption.finished,
        "retrieved": caption.retrieved,
    }


def _details(caption: Caption) -> dict[str, Any]:
    return {"style": caption.style, "score": round(caption.score, 4)}
