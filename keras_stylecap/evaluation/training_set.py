"""What the training captions add to an evaluation: novelty, and an order by consensus."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.cache_folder import DEFAULT_ROOT
from keras_stylecap.data.record import Record, photo_id
from keras_stylecap.evaluation.matching import Matched
from keras_stylecap.evaluation.metrics.consensus import by_consensus


class TrainingSet:
    """Leaves out the photos in `scored`, whose references would leak into the ranking.

    Args:
        folders: Where the photos of both are.
    """

    def __init__(
        self, records: Sequence[Record], scored: Sequence[Path], folders: Sequence[Path]
    ) -> None:
        self.folders, held_out = folders, {photo_id(photo.name) for photo in scored}
        self.captions: dict[Path, list[str]] = defaultdict(list)
        for record in records:
            if photo_id(record.photo.name) not in held_out:
                self.captions[record.photo].append(record.text)
        if not self.captions:
            raise DataError("Every training photo is among those that are scored.")

    @property
    def texts(self) -> list[str]:
        return [text for texts in self.captions.values() for text in texts]

    def reranked(self, matched: Matched) -> list[list[str]]:
        training = (list(self.captions.values()), self._training_features)
        return by_consensus(matched.captions, self._features(matched.photos), *training)

    @cached_property
    def _training_features(self) -> np.ndarray:
        return self._features(list(self.captions))

    def _features(self, photos: Sequence[Path]) -> np.ndarray:
        from keras_stylecap.data.feature_cache import read_entry

        files = [self._find(photo) for photo in photos]
        entries = self._cache.fill(files)
        if unread := [file for file in files if file not in entries]:
            raise DataError(f"Consensus needs every photo, and {unread[0]} is unreadable.")
        return np.array([read_entry(entries[file]).pooled for file in files], "float32")

    def _find(self, photo: Path) -> Path:
        for folder in self.folders:
            if (folder / photo).is_file():
                return folder / photo
        raise DataError(f"Consensus needs every photo, and no folder of photos has {photo}.")

    @cached_property
    def _cache(self) -> Any:
        from keras_stylecap.data.feature_cache import FeatureCache  # Loads TensorFlow.
        from keras_stylecap.vision.encoder_spec import EncoderSpec
        from keras_stylecap.vision.image_encoder import ImageEncoder

        return FeatureCache(
            DEFAULT_ROOT.expanduser(), ImageEncoder(EncoderSpec(), jit_compile=True)
        )
