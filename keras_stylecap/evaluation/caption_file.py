"""References or training captions, in whichever format that we read."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import read_text
from keras_stylecap.data.readers import parse, read_coco, read_flickr, read_karpathy, read_senticap
from keras_stylecap.data.record import Record
from keras_stylecap.data.source import keep_listed

Format = Literal["coco", "flickr8k", "karpathy", "senticap"]


class _Image(BaseModel):
    sentences: list[dict[str, Any]] = []


class _Outline(BaseModel):
    images: list[_Image]


class CaptionFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format: Format = "flickr8k"
        if read_text(path).lstrip()[:1] in ("{", "["):
            images = parse(path, _Outline, "COCO, SentiCap or Karpathy captions").images
            first = next((sentence for image in images for sentence in image.sentences), None)
            self.format = (
                "coco" if not first else "senticap" if "sentiment" in first else "karpathy"
            )

    @property
    def has_splits(self) -> bool:
        return self.format in ("karpathy", "senticap")

    def read(self, split: str | None, only: Path | None) -> list[Record]:
        if self.has_splits:
            read = read_senticap if self.format == "senticap" else read_karpathy
            records = read(self.path, Path(), split)
        elif split:
            raise UsageError(f"{self.path} has no splits. Choose its photos with `only`.")
        else:
            records = (read_coco if self.format == "coco" else read_flickr)(self.path, Path())
        if not (records := keep_listed(records, only, Path())):
            raise DataError(
                f"{self.path} has no captions{f' for the photos in {only}' * bool(only)}."
            )
        return records
