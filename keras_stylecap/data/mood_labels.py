"""Model-labelled mood attributes, for words that people used too seldom to learn from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from keras_stylecap.data.adjective_rules import PhotoRule
from keras_stylecap.data.labelled_boxes import BoxedPhoto, LabelledBox
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.augmentation import Pair

# In standard deviations above the photos whose main subject is of the same class.
_SURELY, _SURELY_NOT = 1.0, 0.3


def with_moods(
    records: Sequence[BoxedPhoto],
    moods: Sequence[str],
    table: AttributeTable,
    pooled: Mapping[Path, np.ndarray],
    embed: Callable[[list[str]], np.ndarray],
) -> list[BoxedPhoto]:
    """Gives each photo's mood to its largest person or animal, as `PhotoRule` scores it.

    The photo's vector says nothing of smaller ones, so their moods stay unknown. What people wrote
    is kept, and boxes that nobody gave attributes get none.
    """

    def subject(box: LabelledBox) -> str:
        return box.label or box.subject or ""

    def open_moods(box: LabelledBox) -> list[str]:
        if box.attributes is None or not subject(box):
            return []
        return [m for m in moods if m not in box.attributes and table.fits(m, subject(box))]

    mains = {
        record.photo: max(living, key=lambda box: box.area)
        for record in records
        if (living := [box for box in record.boxes if open_moods(box)])
    }
    if not mains:
        return list(records)
    pairs = {Pair(mood, subject(box)): 0.0 for box in mains.values() for mood in open_moods(box)}
    groups = {photo: {subject(box)} for photo, box in mains.items()}
    rule = PhotoRule({photo: pooled[photo] for photo in mains}, groups, pairs, embed)

    def relabelled(photo: Path, box: LabelledBox) -> LabelledBox:
        if box.attributes is None or box is not mains.get(photo):
            return box._replace(unsure=box.unsure.union(open_moods(box)))
        scores = {mood: rule.score(photo, Pair(mood, subject(box))) for mood in open_moods(box)}
        return box._replace(
            attributes=box.attributes | {m for m, score in scores.items() if score >= _SURELY},
            unsure=box.unsure.difference(scores)
            | {m for m, score in scores.items() if _SURELY_NOT < score < _SURELY},
        )

    return [r._replace(boxes=tuple(relabelled(r.photo, box) for box in r.boxes)) for r in records]
