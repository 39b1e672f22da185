"""A data set as a config names it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PositiveInt, model_validator

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.readers import (
    read_coco,
    read_flickr,
    read_jsonl,
    read_karpathy,
    read_senticap,
)
from keras_stylecap.data.record import Record, photo_id
from keras_stylecap.text.styles import NEUTRAL, style_name

StyleName = Annotated[str, AfterValidator(style_name)]


class Source(Settings):
    """One captions file. Relative paths start at the data folder.

    Args:
        format: Which reader reads it.
        captions: The file.
        photos: The folder of its photos.
        style: The style of its captions. Those of `senticap` and `jsonl` carry their own.
        only: A file of photo names, one a line. Other photos are left out.
        folders: Of those that are left, only the photos that lie in a folder of such a name.
        split: SentiCap's or Karpathy's `train`, `val` or `test`.
        every: Keeps one photo in this many, from the first.
    """

    format: Literal["coco", "flickr8k", "flickrstyle", "jsonl", "karpathy", "senticap"]
    captions: Path
    photos: Path = Path()
    style: StyleName = NEUTRAL
    only: Path | None = None
    folders: tuple[str, ...] = ()
    split: str | None = None
    every: PositiveInt = 1

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        if (self.split is None) == (self.format in ("karpathy", "senticap")):
            raise ValueError("senticap and karpathy need `split`; others select photos with `only`")
        if self.format == "flickrstyle" and "style" not in self.model_fields_set:
            raise ValueError("flickrstyle needs `style`, such as romantic")
        return self

    def read(self, root: Path) -> list[Record]:
        path, photos = root / self.captions, root / self.photos
        if self.format == "senticap":
            records = read_senticap(path, photos, self.split)
        elif self.format == "jsonl":
            records = read_jsonl(path, photos)
        elif self.format == "karpathy":
            records = read_karpathy(path, photos, self.split, self.style)
        else:
            records = (read_coco if self.format == "coco" else read_flickr)(
                path, photos, self.style
            )
        records = keep_listed(records, self.only and root / self.only, photos)
        kept = set(list(dict.fromkeys(record.photo for record in records))[:: self.every])
        kept = {photo for photo in kept if not self.folders or photo.parent.name in self.folders}
        if not kept:
            where = f" for the photos in {root / self.only}" if self.only else ""
            raise DataError(f"{path} has no captions{where}.")
        return [record for record in records if record.photo in kept]


def keep_listed(records: list[Record], listing: Path | None, photos: Path) -> list[Record]:
    """Those of the photos that `listing` names, from the folder `photos`."""
    if not listing:
        return records
    wanted = {photos / name for _, name in numbered_lines(listing)}
    return [record for record in records if record.photo in wanted]


def photo_ids(sources: Iterable[Source], root: Path) -> set[int | str]:
    return {photo_id(record.photo.name) for source in sources for record in source.read(root)}
