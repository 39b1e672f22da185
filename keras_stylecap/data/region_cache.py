"""Regions on disk: `<root>/regions/v<version>/<whose they are>/<xx>/<SHA-256>.npz`.

A detector's are named by its weights and by the pixels that it sees, and imported ones by their
file's bytes and the image id. So, as in the feature cache, no entry can go stale.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from keras_stylecap.core.errors import PhotoError
from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.bottom_up import read_bottom_up
from keras_stylecap.data.cache_entry import entry_path, is_whole, read_arrays, write_arrays
from keras_stylecap.data.cache_folder import make_private
from keras_stylecap.data.detector_inputs import detector_inputs
from keras_stylecap.data.pixel_keys import PixelKeys, digest
from keras_stylecap.data.record import Record
from keras_stylecap.vision.features import region_inputs
from keras_stylecap.vision.photos import photo_bytes
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.regions import Regions

_NAMES = [field.name for field in fields(Regions)]


def detected_entries(finder: RegionFinder, photos: Iterable[Path], root: Path) -> dict[Path, Path]:
    """Detects what is missing, and returns the entry of each readable photo."""
    make_private(root.expanduser())
    config, owner, folder = finder.config, finder.fingerprint, root.expanduser() / "regions"
    version_1, version_2 = folder / "v1" / owner, folder / "v2" / f"{owner}-float32"
    keys = PixelKeys(version_2, finder.resize, "", version_1, _NAMES)
    photos, entries = list(dict.fromkeys(photos)), {}
    for photo in photos:
        with suppress(PhotoError):  # `detector_inputs` warns of it.
            entries[photo], _ = keys.locate(photo_bytes(photo), str(photo))
    missing = [p for p in photos if p not in entries or not is_whole(entries[p], _NAMES)]
    inputs = detector_inputs(missing, config.encoder, config.model.resnet, root)
    readable = [photo for photo in missing if photo in inputs.readable]
    starts = range(0, len(readable), inputs.batch_size)
    for start in track(starts, "Regions", console=Console(stderr=True)):
        batch = readable[start : start + inputs.batch_size]
        for photo, regions in zip(batch, finder.find_each(inputs(batch)), strict=True):
            write_arrays(entries[photo], vars(regions))
    return {photo: entry for photo, entry in entries.items() if entry.exists()}


def imported_entries(
    files: Iterable[Path], records: Iterable[Record], root: Path
) -> dict[Path, Path]:
    """The entry of each record's photo whose image id, or name without suffix, is in a file."""
    make_private(root.expanduser())
    by_id = {}
    for file in files:
        with file.open("rb") as stream:
            owner = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        folder = root.expanduser() / "regions/v1" / owner
        for image_id, regions in read_bottom_up(file):
            by_id[image_id] = entry = entry_path(folder, digest(image_id.encode()))
            if not is_whole(entry, _NAMES):
                write_arrays(entry, vars(regions))
    return {
        record.photo: by_id[key]
        for record in records
        for key in (record.photo.stem, str(record.image_id))
        if key in by_id
    }


def read_regions(entry: Path) -> Regions:
    return Regions(**read_arrays(entry, _NAMES))


class RegionInputs(PhotoInputs):
    """Reads entries as a captioner's inputs, each with `count` regions."""

    def __init__(self, any_entry: Path, count: int, memory_gb: float) -> None:
        self.count = count
        super().__init__(any_entry, None, memory_gb)

    def _read(self, entry: Path) -> dict[str, np.ndarray]:
        return region_inputs(read_regions(entry), self.count)
