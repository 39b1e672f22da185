"""Encoded photos on disk: `<root>/v2/<network fingerprint>/<xx>/<SHA-256 of the pixels>.npz`.

An entry appears by one rename, so a killed run resumes, and machines can fill one folder or merge
theirs by copying.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.data.cache_entry import read_arrays, write_arrays
from keras_stylecap.data.cache_folder import make_private
from keras_stylecap.data.pixel_keys import PixelKeys, digest
from keras_stylecap.vision.features import Features
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import photo_bytes

FORMAT_VERSION = 2

logger = logging.getLogger(__name__)


class FeatureCache:
    """The features of one encoder under `root`."""

    def __init__(self, root: Path, encoder: ImageEncoder, batch_size: int = 8) -> None:
        self.root, self.encoder = root, encoder
        self.batch_size = batch_size
        spec = encoder.spec
        self.folder = root / f"v{FORMAT_VERSION}" / spec.fingerprint(encoder.precision)
        version_1 = root / "v1" / spec.fingerprint(spec.resize)
        self._keys = PixelKeys(
            self.folder,
            encoder.resize,
            spec.resize + (spec.interpolation or ""),
            version_1 if encoder.precision == "float32" else None,
            Features._fields,
        )

    def fill(self, photos: Iterable[Path], shard: int = 0, shards: int = 1) -> dict[Path, Path]:
        """Encodes what is missing or damaged. Returns each readable photo's entry in this shard.

        An unreadable photo gets one warning and is left out.
        """
        if not 0 <= shard < shards:
            raise UsageError(f"Shard {shard} of {shards} does not exist; shards count from 0.")
        make_private(self.root)
        entries: dict[Path, Path] = {}
        pending: dict[Path, np.ndarray] = {}
        console = Console(stderr=True)
        for photo in track(list(dict.fromkeys(photos)), "Features", console=console):
            try:
                content = photo_bytes(photo)
                if int(digest(content), 16) % shards != shard:
                    continue
                entries[photo], pixels = self._keys.locate(content, str(photo))
                if pixels is not None:
                    pending[entries[photo]] = pixels
            except PhotoError as error:
                logger.warning("Photo left out. %s", error)
            if len(pending) == self.batch_size:
                self._store(pending)
        self._store(pending)
        return entries

    def _store(self, pending: dict[Path, np.ndarray]) -> None:
        if not pending:
            return
        for entry, features in zip(pending, self.encoder.encode([*pending.values()]), strict=True):
            write_arrays(entry, features._asdict())
        pending.clear()


def read_entry(entry: Path) -> Features:
    return Features(**read_arrays(entry, Features._fields))
