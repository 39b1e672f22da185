"""Readers of the published caption formats. Whitespace in a caption becomes single spaces."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.data import flickr_style
from keras_stylecap.data.csv_cells import csv_records, names_a_photo
from keras_stylecap.data.json_files import parse, validated
from keras_stylecap.data.record import Record
from keras_stylecap.data.table import NoHeaderError
from keras_stylecap.data.table_rows import read_sound_rows
from keras_stylecap.text.styles import NEUTRAL, style_name

_NUMBER = re.compile(r"#\d+$")  # Of a caption, after its photo's name.


class _CocoImage(BaseModel):
    id: int | str
    file_name: str | None = None


class _CocoAnnotation(BaseModel):
    image_id: int | str
    caption: str


class _Coco(BaseModel):
    images: list[_CocoImage] | None = None
    annotations: list[_CocoAnnotation]


class _SentiCapSentence(BaseModel):
    raw: str
    sentiment: Literal[0, 1]
    tokens: list[str] = []
    word_sentiment: list[float] = []  # 1 for a token in an adjective-noun pair.

    @property
    def style(self) -> str:
        return "positive" if self.sentiment else "negative"


class _SentiCapImage(BaseModel):
    filename: str
    split: str
    sentences: list[_SentiCapSentence]


class _SentiCap(BaseModel):
    images: list[_SentiCapImage]


class _KarpathySentence(BaseModel):
    raw: str


class _KarpathyImage(BaseModel):
    filename: str
    filepath: str = ""  # The Flickr files lack this and `cocoid`.
    cocoid: int | None = None
    imgid: int
    split: str
    sentences: list[_KarpathySentence]


class _Karpathy(BaseModel):
    images: list[_KarpathyImage]


class _StyledRow(BaseModel):
    image: str
    captions: dict[str, list[str]]
    names: tuple[str, ...] = ()


Image = TypeVar("Image", _SentiCapImage, _KarpathyImage)


def read_coco(path: Path, photos: Path, style: str = NEUTRAL, by_id: bool = False) -> list[Record]:
    """COCO's captions file. Only `images` and `annotations` are needed.

    Args:
        by_id: No photo will be opened, so its id may stand in for its file's name.
    """
    coco = parse(path, _Coco, "COCO captions")
    names = {image.id: image.file_name for image in coco.images or ()}
    records = []
    for note in coco.annotations:
        if note.image_id not in names and (names or not by_id):
            raise DataError(f"{path} has a caption for image {note.image_id!r}, not in `images`.")
        if not (name := names.get(note.image_id)) and not by_id:
            raise DataError(f"{path} has no `file_name` for image {note.image_id!r}.")
        photo = photos / (name or str(note.image_id))
        records.append(_record(note.image_id, photo, note.caption, style))
    return records


def read_flickr(path: Path, photos: Path, style: str = NEUTRAL) -> list[Record]:
    """Flickr's captions in any of their layouts.

    These are a table with a header, as Kaggle has them; Flickr8k's `name#0<TAB>caption` lines,
    with or without the `#0`; and FlickrStyle10K's bare captions beside its `train.p`.
    """
    try:
        found = [(row.image, row.caption, row.style) for row in read_sound_rows(path)]
    except NoHeaderError:
        found = [(name, text, "") for name, text in _without_header(path)]
    named = ((_NUMBER.sub("", key).replace("\\", "/"), *rest) for key, *rest in found)
    return [_record(name, photos / name, text, own or style) for name, text, own in named]


def _without_header(path: Path) -> list[tuple[str, str]]:
    lines, listing = list(numbered_lines(path)), path.with_name(flickr_style.NAMES_FILE)
    if lines and "\t" not in lines[0][1] and os.path.isfile(listing):
        names = flickr_style.read_names(listing)
        if len(names) != len(lines):
            raise DataError(
                f"{path} has {len(lines):,} captions, and {listing} {len(names):,} names of photos."
            )
        return [(name, text) for name, (_, text) in zip(names, lines, strict=True)]
    pairs = []
    for number, line in lines:
        for record in csv_records([line], "\t"):
            cells = record.cells
            if record.problem or any(cells[2:]):
                cause = record.problem or (
                    "it has more than a file name and a caption. Take out the other columns, or "
                    "add a header that names image and caption"
                )
                raise DataError(f"Line {number} of {path}: {cause}.")
            if len(cells) < 2 or (" " not in cells[1] and names_a_photo(_NUMBER.sub("", cells[1]))):
                raise DataError(
                    f"Line {number} of {path} is not a file name, a tab and a caption. A table "
                    "needs a header with image and caption, and FlickrStyle10K's bare captions "
                    f"need its {flickr_style.NAMES_FILE} in their folder."
                )
            pairs.append((cells[0], cells[1]))
    return pairs


def read_jsonl(path: Path, photos: Path) -> list[Record]:
    """Lines of `{"image", "captions": {style: [caption, ...]}}`, and optionally `"names"`."""
    records = []
    for number, line in numbered_lines(path):
        row = validated(line, _StyledRow, f"Line {number} of {path} is not a photo's captions")
        records += [
            _record(row.image, photos / row.image, text, style_name(style))._replace(
                names=row.names
            )
            for style, texts in row.captions.items()
            for text in texts
        ]
    return records


def read_senticap(path: Path, photos: Path, split: str | None) -> list[Record]:
    """A split of `senticap_dataset.json`, or all. Photos may have COCO's 2014 or 2017 names."""
    records = []
    for image in _in_split(parse(path, _SentiCap, "SentiCap").images, split, path):
        # SentiCap's `imgid` is not the COCO id; the file name holds that.
        name_2017 = re.search(r"(\d+)\.\w+$", image.filename)
        if not name_2017:
            raise DataError(f"{path}: {image.filename!r} is not the name of a COCO photo.")
        photo = photos / (name_2017[0] if (photos / name_2017[0]).exists() else image.filename)
        for sentence in image.sentences:
            records.append(_record(int(name_2017[1]), photo, sentence.raw, sentence.style))
    return records


def read_senticap_pairs(path: Path) -> dict[str, set[tuple[str, str]]]:
    """For each polarity, the adjective-noun pairs that are marked in the train split."""
    pairs: dict[str, set[tuple[str, str]]] = {"positive": set(), "negative": set()}
    for image in _in_split(parse(path, _SentiCap, "SentiCap").images, "train", path):
        for sentence in image.sentences:
            marks = zip(sentence.tokens, sentence.word_sentiment, strict=False)
            for is_marked, run in groupby(marks, key=lambda mark: mark[1]):
                words = [token.lower() for token, _ in run]
                if is_marked and len(words) % 2 == 0:  # An odd run does not say where pairs end.
                    pairs[sentence.style].update(zip(words[::2], words[1::2], strict=True))
    return pairs


def read_karpathy(
    path: Path, photos: Path, split: str | None, style: str = NEUTRAL
) -> list[Record]:
    """A split of `dataset_coco.json` or of a Flickr one, or all. `train` includes `restval`."""
    return [
        _record(
            image.imgid if image.cocoid is None else image.cocoid,
            photos / image.filepath / image.filename,
            x.raw,
            style,
        )
        for image in _in_split(parse(path, _Karpathy, "Karpathy split").images, split, path)
        for x in image.sentences
    ]


def _in_split(images: Sequence[Image], split: str | None, path: Path) -> list[Image]:
    if split not in (None, *(splits := sorted({image.split for image in images}))):
        raise DataError(f"{path} has no split {split!r}, only {', '.join(splits)}.")
    return [x for x in images if split in (None, x.split, x.split.replace("restval", "train"))]


def _record(image_id: int | str, photo: Path, text: str, style: str) -> Record:
    return Record(image_id, photo, " ".join(text.split()), style)
