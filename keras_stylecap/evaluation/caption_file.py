"""References or training captions, in whichever formats that we read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import read_text
from keras_stylecap.data.json_files import load_json, looks_like_json
from keras_stylecap.data.readers import read_coco, read_flickr, read_karpathy, read_senticap
from keras_stylecap.data.record import Record, photo_id
from keras_stylecap.data.source import keep_listed
from keras_stylecap.evaluation.photo_index import Id, PhotoIndex

Format = Literal["coco", "karpathy", "senticap", "table"]


class CaptionFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = _format_of(path)

    @property
    def has_splits(self) -> bool:
        return self.format in ("karpathy", "senticap")

    def read(self, split: str | None) -> list[Record]:
        if self.has_splits:
            read = read_senticap if self.format == "senticap" else read_karpathy
            records = read(self.path, Path(), split)
        elif self.format == "coco":
            records = read_coco(self.path, Path(), by_id=True)
        else:
            records = read_flickr(self.path, Path())
        if not records:
            raise DataError(f"{self.path} has no captions.")
        return records


def read_together(
    files: Sequence[CaptionFile], split: str | None, only: Path | None
) -> list[Record]:
    """The captions of all. A photo that several have keeps the id that the first gives it."""
    names = " and ".join(str(file.path) for file in files)
    if split and not any(file.has_splits for file in files):
        raise UsageError(f"{names} has no splits. Choose its photos with `only`.")
    records = files[0].read(split)
    for file in files[1:]:
        records = _joined(records, file.read(split), file.path)
    if not (records := keep_listed(records, only, Path())):
        raise DataError(f"{names} has no captions for the photos in {only}.")
    return records


def _joined(records: list[Record], more: list[Record], path: Path) -> list[Record]:
    index = PhotoIndex(records)
    photos, ids = dict(index.photos), dict[Id, Id]()
    for image_id, photo in PhotoIndex(more).photos.items():
        same = index.by_file(str(photo))
        if same is None or _lie_apart(photo, photos[same]):
            same = index.by_id(image_id)
            if same is None or _is_nameless(same, photos[same]):
                same = image_id if same is None else same
                photos[same] = photo
            elif not _is_nameless(image_id, photo):
                raise DataError(
                    f"The id {image_id!r} is {str(photo)!r} in {path}, and {str(photos[same])!r} "
                    "in an earlier file. Score against each apart, or give them different ids."
                )
        ids[image_id] = same
    renamed = (record._replace(image_id=ids[record.image_id]) for record in more)
    return [record._replace(photo=photos[record.image_id]) for record in (*records, *renamed)]


def _lie_apart(one: Path, other: Path) -> bool:
    """`a/01.jpg` is not `b/01.jpg`, but COCO's names are the same photo in any folder."""
    folders = {one.parent.name, other.parent.name} - {""}
    return len(folders) > 1 and isinstance(photo_id(one.name), str)


def _is_nameless(image_id: Id, photo: Path) -> bool:
    return not photo.suffix and photo.name == str(image_id)


def _format_of(path: Path) -> Format:
    text = read_text(path).strip()
    if not looks_like_json(text) or text.startswith("["):
        return "table"
    try:
        whole = load_json(text)
    except ValueError as error:
        if text.partition("\n")[0].rstrip(", ").endswith("}"):
            return "table"  # JSON Lines.
        raise DataError(f"{path} is not a COCO, SentiCap or Karpathy file: {error}.") from error
    if "annotations" in whole:
        return "coco"
    if "images" not in whole and "\n" not in text:
        return "table"
    for image in _dicts(whole.get("images")):
        for sentence in _dicts(image.get("sentences")):
            return "senticap" if "sentiment" in sentence else "karpathy"
    return "coco"


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [x for x in value if isinstance(x, dict)] if isinstance(value, list) else []
