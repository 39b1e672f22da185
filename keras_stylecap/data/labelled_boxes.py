"""The one record type that every reader of boxes produces, and its form as arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_stylecap.models.detector.detector_settings import UNKNOWN


class LabelledBox(NamedTuple):
    """`label` and `attributes` are `None` where they were not labelled."""

    box: tuple[float, float, float, float]  # x0, y0, x1, y1 as fractions of the photo
    label: str | None
    attributes: frozenset[str] | None = None
    subject: str | None = None  # What a box without a label seems to show. It teaches no class.
    unsure: frozenset[str] = frozenset()  # Attributes that are neither given nor denied.

    @property
    def area(self) -> float:
        x0, y0, x1, y1 = self.box
        return (x1 - x0) * (y1 - y0)


class BoxedPhoto(NamedTuple):
    photo: Path
    boxes: tuple[LabelledBox, ...]
    only_mentioned: bool = False  # Only what its captions speak of has a box.

    @property
    def has_labels(self) -> bool:
        """Whether all of the photo's objects are taken to be among its boxes."""
        return not self.only_mentioned and all(box.label is not None for box in self.boxes)


def label_arrays(
    records: Sequence[BoxedPhoto], classes: Sequence[str], attributes: Sequence[str], rows: int
) -> dict[str, np.ndarray]:
    """The `boxes`, `classes` and `attributes` of each photo's first `rows` boxes."""
    class_index, column = ({name: i for i, name in enumerate(x)} for x in (classes, attributes))
    boxes = np.zeros((len(records), rows, 4), "float32")
    labels = np.full((len(records), rows), UNKNOWN, "int32")
    votes = np.full((len(records), rows, len(attributes)), UNKNOWN, "int8")
    for photo, record in enumerate(records):
        for row, box in enumerate(record.boxes[:rows]):
            boxes[photo, row] = box.box
            labels[photo, row] = class_index.get(box.label or "", UNKNOWN)
            if box.attributes is not None:
                votes[photo, row] = 0
                for names, vote in ((box.unsure, UNKNOWN), (box.attributes, 1)):
                    votes[photo, row, [column[name] for name in names if name in column]] = vote
    return {"boxes": boxes, "classes": labels, "attributes": votes}
