"""The one record type that every reader produces."""

from pathlib import Path
from typing import NamedTuple

NEUTRAL = "neutral"


class Record(NamedTuple):
    """One caption of one photo. `image_id` is the data set's own name for the photo."""

    image_id: int | str
    photo: Path
    text: str
    style: str = NEUTRAL
