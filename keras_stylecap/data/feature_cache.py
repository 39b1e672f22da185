"""Encoded photos on disk: `<root>/v2/<network fingerprint>/<xx>/<SHA-256 of the pixels>.npz`.

An entry appears by one rename, so a killed run resumes, and machines can fill one folder or merge
theirs by copying.
"""

import logging
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from keras_stylecap.core.errors import DataError, PhotoError, UsageError
from keras_stylecap.core.files import replacing
from keras_stylecap.data.pixel_keys import PixelKeys, digest
from keras_stylecap.vision.features import Features
from keras_stylecap.vision.image_encoder import ImageEncoder

FORMAT_VERSION = 2
DEFAULT_ROOT = Path("~/.cache/keras_stylecap/features")

logger = logging.getLogger(__name__)


class FeatureCache:
    """The features of one encoder under `root`."""

    def __init__(self, root: Path, encoder: ImageEncoder, batch_size: int = 8) -> None:
        self.encoder = encoder
        self.batch_size = batch_size
        spec = encoder.spec
        self.folder = root / f"v{FORMAT_VERSION}" / spec.fingerprint(encoder.precision)
        version_1 = root / "v1" / spec.fingerprint(spec.resize)
        self._keys = PixelKeys(
            self.folder,
            encoder.resize,
            spec.resize,
            version_1 if encoder.precision == "float32" else None,
        )

    def fill(self, photos: Iterable[Path], shard: int = 0, shards: int = 1) -> dict[Path, Path]:
        """Encodes what is missing, and returns the entry of each readable photo of this shard.

        An unreadable photo gets one warning and is left out.
        """
        if not 0 <= shard < shards:
            raise UsageError(f"Shard {shard} of {shards} does not exist; shards count from 0.")
        entries: dict[Path, Path] = {}
        pending: dict[Path, np.ndarray] = {}
        console = Console(stderr=True)
        for photo in track(list(dict.fromkeys(photos)), "Features", console=console):
            try:
                content = photo.read_bytes()
                if int(digest(content), 16) % shards != shard:
                    continue
                entries[photo], pixels = self._keys.locate(content, str(photo))
                if pixels is not None:
                    pending[entries[photo]] = pixels
            except (OSError, PhotoError) as error:
                logger.warning("Photo left out. %s", error)
            if len(pending) == self.batch_size:
                self._store(pending)
        self._store(pending)
        return entries

    def _store(self, pending: dict[Path, np.ndarray]) -> None:
        if not pending:
            return
        for entry, features in zip(pending, self.encoder.encode([*pending.values()]), strict=True):
            with replacing(entry) as scratch:
                np.savez(scratch, grid=features.grid, pooled=features.pooled)
        pending.clear()


def read_entry(entry: Path) -> Features:
    """The features in one entry. The archive's checksum catches damage."""
    try:
        with np.load(entry) as stored:
            return Features(stored["grid"], stored["pooled"])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"The cached {entry} is damaged ({error}). Delete it and rerun.") from error
