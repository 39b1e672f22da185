"""Whether captions of everyday photos name their subject, by the model-labelled `names`."""

import json
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from keras_stylecap import Captioner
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


def everyday_table(model: str, labels: Path, root: Path) -> str:
    photos = reported_photos(labels)
    captioner, rows = Captioner.from_preset(model), []
    results = captioner.generate(
        [root / photo["image"] for photo in photos], captioner.styles, seed=0
    )
    for style, *captions in zip(captioner.styles, *results, strict=True):
        pairs = sorted(zip(captions, photos, strict=True), key=lambda pair: pair[0].confidence or 0)
        named = [names_subject(caption.text, photo["names"]) for caption, photo in pairs]
        words = [tokenize(caption.text) for caption, _ in pairs]
        invented = [
            bool(PEOPLE & set(x))
            for x, (_, photo) in zip(words, pairs, strict=True)
            if not photo["person"]
        ]
        [(_, ending)] = Counter(tuple(x[-2:]) for x in words).most_common(1)
        fifth = len(named) // 5
        rows.append(
            [
                style,
                *(100 * fmean(named), 100 * fmean(invented), fmean(map(len, words))),
                *(
                    100 * ending / len(words),
                    100 * fmean(caption.retrieved for caption in captions),
                ),
                f"{100 * fmean(named[:fifth]):.0f} / {100 * fmean(named[fifth:]):.0f}",
            ]
        )
    return table(HEADER, rows)
