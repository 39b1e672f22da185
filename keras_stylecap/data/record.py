"""The one record type that every reader produces."""

import re
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.text.styles import NEUTRAL


class Record(NamedTuple):
    """One caption of one photo. `image_id` is the data set's own name for the photo."""

    image_id: int | str
    photo: Path
    text: str
    style: str = NEUTRAL
    names: tuple[str, ...] = ()  # The words that rightly name the photo's subject, where known.


def photo_id(file: str) -> int | str:
    """The number in COCO's file names of 2014 and 2017, or else the name, as Flickr8k has it."""
    coco = re.fullmatch(r"(?:COCO_\w+_)?([0-9]{12})", Path(file).stem)
    return int(coco[1]) if coco else Path(file).name
