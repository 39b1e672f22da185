"""Readers of the published caption formats. Whitespace in a caption becomes single spaces."""

import re
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from keras_stylecap.data.record import NEUTRAL, Record
from keras_stylecap.errors import DataError
from keras_stylecap.files import numbered_lines, read_text
from keras_stylecap.settings import describe

Layout = TypeVar("Layout", bound=BaseModel)


class _CocoImage(BaseModel):
    id: int | str
    file_name: str


class _CocoAnnotation(BaseModel):
    image_id: int | str
    caption: str


class _Coco(BaseModel):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]


class _SentiCapSentence(BaseModel):
    raw: str
    sentiment: Literal[0, 1]


class _SentiCapImage(BaseModel):
    filename: str
    split: str
    sentences: list[_SentiCapSentence]


class _SentiCap(BaseModel):
    images: list[_SentiCapImage]


def read_coco(path: Path, photos: Path, style: str = NEUTRAL) -> list[Record]:
    """COCO's captions file. Only `images` and `annotations` are needed."""
    coco = parse(path, _Coco, "COCO captions")
    names = {image.id: image.file_name for image in coco.images}
    records = []
    for note in coco.annotations:
        if note.image_id not in names:
            raise DataError(f"{path} has a caption for image {note.image_id!r}, not in `images`.")
        records.append(_record(note.image_id, photos / names[note.image_id], note.caption, style))
    return records


def read_flickr(path: Path, photos: Path, style: str = NEUTRAL) -> list[Record]:
    """Flickr8k's `name#0<TAB>caption` lines, or FlickrStyle's, which lack the `#0`."""
    records = []
    for number, line in numbered_lines(path):
        key, tab, text = line.partition("\t")
        if not tab:
            raise DataError(f"Line {number} of {path} is not a file name, a tab and a caption.")
        name = re.sub(r"#\d+$", "", key.strip())
        records.append(_record(name, photos / name, text, style))
    return records


def read_senticap(path: Path, photos: Path, split: str) -> list[Record]:
    """One split of `senticap_dataset.json`. Photos may have COCO's 2014 or 2017 names."""
    images = parse(path, _SentiCap, "SentiCap").images
    if split not in (splits := sorted({image.split for image in images})):
        raise DataError(f"{path} has no split {split!r}, only {', '.join(splits)}.")
    records = []
    for image in (image for image in images if image.split == split):
        # SentiCap's `imgid` is not the COCO id; the file name holds that.
        name_2017 = re.search(r"(\d+)\.\w+$", image.filename)
        if not name_2017:
            raise DataError(f"{path}: {image.filename!r} is not the name of a COCO photo.")
        photo = photos / (name_2017[0] if (photos / name_2017[0]).exists() else image.filename)
        for sentence in image.sentences:
            style = "positive" if sentence.sentiment else "negative"
            records.append(_record(int(name_2017[1]), photo, sentence.raw, style))
    return records


def _record(image_id: int | str, photo: Path, text: str, style: str) -> Record:
    return Record(image_id, photo, " ".join(text.split()), style)


def parse(path: Path, layout: type[Layout], name: str) -> Layout:
    try:
        return layout.model_validate_json(read_text(path))
    except ValidationError as error:
        raise DataError(f"{path} is not a {name} file: {describe(error)}") from error
