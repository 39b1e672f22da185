"""Readers of boxes: COCO's instances, Flickr30k Entities in that layout, and a plain format."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, FiniteFloat, PositiveFloat, RootModel

from keras_stylecap.core.errors import DataError, PhotoError, UsageError
from keras_stylecap.data.coco_attributes import AttributeLabels
from keras_stylecap.data.json_files import parse
from keras_stylecap.data.labelled_boxes import BoxedPhoto, LabelledBox
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.photos import load_photo

logger = logging.getLogger(__name__)

Four = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: PositiveFloat
    height: PositiveFloat


class _Category(BaseModel):
    id: int | str
    name: str


class _Annotation(BaseModel):
    id: int | str | None = None
    image_id: int | str
    category_id: int | str
    bbox: Four
    iscrowd: bool = False
    phrases: list[str] | None = None


class _Instances(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class _PlainRegion(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt key would silently lose its labels.

    box: Four
    label: str | None = None
    attributes: list[str] | None = None


class _PlainPhoto(BaseModel):
    file: str
    regions: list[_PlainRegion]


class _Plain(RootModel[list[_PlainPhoto]]):
    pass


def read_instances(
    path: Path, photos: Path, attributes: Mapping[int, AttributeLabels] | None = None
) -> list[BoxedPhoto]:
    """COCO's instances file, without its crowds. `attributes` is by annotation id."""

    def labelled(note: _Annotation, box: Four, category: str) -> LabelledBox:
        known = attributes.get(note.id) if attributes and isinstance(note.id, int) else None
        if known is None:
            return LabelledBox(box, category)
        return LabelledBox(box, category, known.present, unsure=known.unknown)

    return _read_coco_layout(path, photos, labelled)


def read_entities(
    path: Path, photos: Path, table: AttributeTable, kinds: Sequence[str] = ()
) -> list[BoxedPhoto]:
    """A box has each of the table's attributes that is a word in one of its `phrases`.

    It has a label if those end on a noun of one of the table's `kinds`.
    """
    if unknown := set(kinds) - set(table.nouns):
        raise UsageError(f"The table of attributes has no kind {', '.join(sorted(unknown))}.")
    labels = {label for kind in kinds for label in table.nouns[kind]}

    def labelled(note: _Annotation, box: Four, category: str) -> LabelledBox:
        if note.phrases is None:
            raise DataError(f"{path}: annotation {note.id!r} has no `phrases`.")
        phrases = [words for words in map(tokenize, note.phrases) if words]
        named = Counter(table.label_of[p[-1]] for p in phrases if p[-1] in table.label_of)
        subject = (
            "person" if category == "people" else max(named, key=named.__getitem__, default=None)
        )
        attributes = frozenset(table.attributes).intersection(set().union(*phrases))
        return LabelledBox(box, subject if subject in labels else None, attributes, subject)

    # A photo with no box would otherwise pass for one that has no objects.
    found = _read_coco_layout(path, photos, labelled)
    return [photo._replace(only_mentioned=True) for photo in found if photo.boxes]


def read_plain(path: Path, photos: Path) -> list[BoxedPhoto]:
    """A list of `{"file", "regions": [{"box", "label", "attributes"}]}`, in upright pixels."""
    records = []
    for entry in parse(path, _Plain, "boxes").root:
        photo = photos / entry.file
        try:
            width, height = load_photo(photo).size
        except PhotoError as error:
            logger.warning("Photo left out. %s", error)
            continue
        labelled = []
        for region in entry.regions:
            x0, y0, x1, y1 = region.box
            if not (x0 < min(x1, width) and y0 < min(y1, height) and min(x1, y1) > 1):
                raise DataError(
                    f"{path}: {list(region.box)} is not [x0, y0, x1, y1] in the pixels of "
                    f"{entry.file}, which is {width} x {height}."
                )
            given = region.attributes
            attributes = None if given is None else frozenset(filter(None, map(_name, given)))
            label = _name(region.label or "") or None
            labelled.append(LabelledBox(_fractions(region.box, width, height), label, attributes))
        records.append(BoxedPhoto(photo, tuple(labelled)))
    return records


def _read_coco_layout(
    path: Path, photos: Path, labelled: Callable[[_Annotation, Four, str], LabelledBox]
) -> list[BoxedPhoto]:
    coco = parse(path, _Instances, "COCO instances")
    images = {image.id: image for image in coco.images}
    categories = {category.id: _name(category.name) for category in coco.categories}
    found: dict[int | str, list[LabelledBox]] = {image_id: [] for image_id in images}
    for note in coco.annotations:
        if note.image_id not in images or note.category_id not in categories:
            raise DataError(
                f"{path} has a box of category {note.category_id!r} on image {note.image_id!r}, "
                "and does not list both in `categories` and `images`."
            )
        image, (x, y, width, height) = images[note.image_id], note.bbox
        box = _fractions((x, y, x + width, y + height), image.width, image.height)
        if not note.iscrowd and box[0] < box[2] and box[1] < box[3]:
            found[note.image_id].append(labelled(note, box, categories[note.category_id]))
    return [BoxedPhoto(photos / images[key].file_name, tuple(own)) for key, own in found.items()]


def _fractions(box: Sequence[float], width: float, height: float) -> Four:
    sides = (width, height, width, height)
    x0, y0, x1, y1 = (
        min(max(edge / side, 0.0), 1.0) for edge, side in zip(box, sides, strict=True)
    )
    return x0, y0, x1, y1


def _name(typed: str) -> str:
    return " ".join(typed.lower().split())
