"""Regions on disk: `<root>/regions/v1/<whose they are>/<xx>/<SHA-256>.npz`.

A detector's are named by its weights and by the photo's bytes, and imported ones by their file's
bytes and the image id. So, as in the feature cache, no entry can go stale.
"""

import hashlib
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import replacing
from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.bottom_up import read_bottom_up
from keras_stylecap.data.detector_inputs import detector_inputs
from keras_stylecap.data.record import Record
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.regions import Regions

FORMAT_VERSION = 1


def detected_entries(finder: RegionFinder, photos: Iterable[Path], root: Path) -> dict[Path, Path]:
    """Detects what is missing, and returns the entry of each readable photo."""
    photos, config, owner = list(dict.fromkeys(photos)), finder.config, finder.fingerprint
    entries = {}
    for photo in photos:
        with suppress(OSError):  # `detector_inputs` warns of it.
            entries[photo] = _entry(root, owner, photo.read_bytes())
    missing = [p for p in photos if p not in entries or not zipfile.is_zipfile(entries[p])]
    inputs = detector_inputs(missing, config.encoder, config.model.resnet, root)
    readable = [photo for photo in missing if photo in inputs.readable]
    starts = range(0, len(readable), inputs.batch_size)
    for start in track(starts, "Regions", console=Console(stderr=True)):
        batch = readable[start : start + inputs.batch_size]
        for photo, regions in zip(batch, finder.find_each(inputs(batch)), strict=True):
            _write(entries[photo], regions)
    return {photo: entry for photo, entry in entries.items() if entry.exists()}


def imported_entries(
    files: Iterable[Path], records: Iterable[Record], root: Path
) -> dict[Path, Path]:
    """The entry of each record's photo whose image id, or name without suffix, is in a file."""
    by_id = {}
    for file in files:
        with file.open("rb") as stream:
            owner = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        for image_id, regions in read_bottom_up(file):
            by_id[image_id] = entry = _entry(root, owner, image_id.encode())
            if not zipfile.is_zipfile(entry):
                _write(entry, regions)
    return {
        record.photo: by_id[key]
        for record in records
        for key in (record.photo.stem, str(record.image_id))
        if key in by_id
    }


def read_regions(entry: Path) -> Regions:
    try:
        with np.load(entry) as stored:
            return Regions(**stored)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"The cached {entry} is damaged ({error}). Delete it and rerun.") from error


class RegionInputs(PhotoInputs):
    """Reads entries as a captioner's inputs, each with `count` regions."""

    def __init__(self, any_entry: Path, count: int, memory_gb: float) -> None:
        self.count = count
        super().__init__(any_entry, None, memory_gb)

    def _read(self, entry: Path) -> dict[str, np.ndarray]:
        return read_regions(entry).model_inputs(self.count)


def _entry(root: Path, owner: str, identity: bytes) -> Path:
    digest = hashlib.sha256(identity).hexdigest()
    return root.expanduser() / f"regions/v{FORMAT_VERSION}" / owner / digest[:2] / f"{digest}.npz"


def _write(entry: Path, regions: Regions) -> None:
    with replacing(entry) as scratch:
        np.savez(scratch, **vars(regions))
