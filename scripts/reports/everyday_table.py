"""Whether captions of everyday photos name their subject, by the model-labelled `names`."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from keras_stylecap import Caption, Captioner
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.training.calibration import names_subject
from reports.markdown import table

PEOPLE = set(
    """man men woman women person people boy boys girl girls child children kid kids lady guy
    couple""".split()
)
HEADER = [
    "Style",
    "Subject named, %",
    "Person invented, %",
    "Words",
    "Commonest ending, %",
    "Stored lines, %",
    "Subject named in the least confident fifth / the rest, %",
]


def reported_photos(labels: Path) -> list[dict[str, Any]]:
    """The second of each two. The first ones choose the settings, and calibrate."""
    return [json.loads(line) for _, line in numbered_lines(labels)][1::2]


def everyday_captions(
    captioner: Captioner, photos: Sequence[dict[str, Any]], root: Path
) -> dict[str, list[Caption]]:
    """Each style's caption of each photo."""
    files = [root / photo["image"] for photo in photos]
    results = captioner.generate(files, captioner.styles, seed=0)
    return {style: own for style, *own in zip(captioner.styles, *results, strict=True)}


def naming(captions: Sequence[Caption], photos: Sequence[dict[str, Any]]) -> tuple[float, str]:
    """The percentage that name their subject: of all, and then by confidence."""
    pairs = sorted(zip(captions, photos, strict=True), key=lambda pair: pair[0].confidence or 0)
    named = [100 * names_subject(caption.text, photo["names"]) for caption, photo in pairs]
    fifth = len(named) // 5
    return fmean(named), f"{fmean(named[:fifth]):.0f} / {fmean(named[fifth:]):.0f}"


def everyday_table(model: str, labels: Path, root: Path) -> str:
    photos, rows = reported_photos(labels), []
    captioner = Captioner.from_preset(model, precision="float32")  # The same on every machine.
    for style, captions in everyday_captions(captioner, photos, root).items():
        named, by_confidence = naming(captions, photos)
        words = [tokenize(caption.text) for caption in captions]
        pairs = zip(words, photos, strict=True)
        invented = [bool(PEOPLE & set(x)) for x, photo in pairs if not photo["person"]]
        [(_, ending)] = Counter(tuple(x[-2:]) for x in words).most_common(1)
        shares = (ending / len(words), fmean(caption.retrieved for caption in captions))
        rows.append(
            [
                *(style, named, 100 * fmean(invented), fmean(map(len, words))),
                *(100 * share for share in shares),
                by_confidence,
            ]
        )
    return table(HEADER, rows)
