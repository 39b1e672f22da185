"""The one record type that every reader of boxes produces."""

from pathlib import Path
from typing import NamedTuple


class LabelledBox(NamedTuple):
    """`label` and `attributes` are `None` where nobody looked for them."""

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

    @property
    def has_labels(self) -> bool:
        """Whether all of the photo's objects are taken to be among its boxes."""
        return all(box.label is not None for box in self.boxes)
