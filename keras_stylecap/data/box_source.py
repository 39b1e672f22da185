"""A data set of boxes as a config names it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.box_readers import read_entities, read_instances, read_plain
from keras_stylecap.data.coco_attributes import read_coco_attributes
from keras_stylecap.data.labelled_boxes import BoxedPhoto
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.lexicon import Words

_HELD_OUT_EVERY = 20


class BoxSource(Settings):
    """One file of boxes. Relative paths start at the data folder.

    Args:
        format: Which reader reads it.
        boxes: The file.
        photos: The folder of its photos.
        coco_attributes: COCO Attributes' pickle, whose labels go to the boxes of `coco`.
        min_votes: The share of its labellers who must have seen an attribute.
        kinds: The boxes of `entities` teach the classes of these kinds, in the table of attributes.
        part: `held_out` is every twentieth photo, and `rest` the others.
        first: Only this many photos.
        share: Of the photos, drawn afresh for each epoch.
    """

    format: Literal["coco", "entities", "plain"]
    boxes: Path
    photos: Path = Path()
    coco_attributes: Path | None = None
    min_votes: float = Field(0.1, gt=0, le=1)
    kinds: Words = ()
    part: Literal["all", "held_out", "rest"] = "all"
    first: PositiveInt | None = None
    share: float = Field(1, gt=0, le=1)

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        if self.coco_attributes and self.format != "coco":
            raise ValueError("coco_attributes goes with the format coco")
        if self.kinds and self.format != "entities":
            raise ValueError("kinds goes with the format entities")
        return self

    def read(self, root: Path, table: AttributeTable) -> list[BoxedPhoto]:
        path, photos = root / self.boxes, root / self.photos
        if self.format == "plain":
            records = read_plain(path, photos)
        elif self.format == "entities":
            records = read_entities(path, photos, table, self.kinds)
        elif self.coco_attributes:
            attributes = read_coco_attributes(root / self.coco_attributes, self.min_votes)
            records = read_instances(path, photos, attributes)
        else:
            records = read_instances(path, photos)
        if self.part != "all":
            wanted = self.part == "held_out"
            records = [r for i, r in enumerate(records) if (i % _HELD_OUT_EVERY == 0) == wanted]
        if not any(record.boxes for record in records):
            raise DataError(f"{path} has no boxes on readable photos.")
        return records[: self.first]
