"""Photos on disk as a detector's inputs: from the feature cache, or scaled for a ResNet."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import PhotoError
from keras_stylecap.data.batches import MEAN_GREY, Arrays
from keras_stylecap.data.feature_cache import FeatureCache, read_entry
from keras_stylecap.models.detector.detector_settings import ResNetSettings
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.region_finder import scaled_for

logger = logging.getLogger(__name__)


class EncodedPhotos:
    """Encodes what the cache lacks, and keeps at most `memory_gb` of features in memory."""

    batch_size = 16

    def __init__(
        self, photos: Iterable[Path], encoder: EncoderSpec, cache: Path, memory_gb: float
    ) -> None:
        self.entries = FeatureCache(cache, ImageEncoder(encoder, jit_compile=True)).fill(photos)
        self.readable = set(self.entries)
        size = max((entry.stat().st_size for entry in self.entries.values()), default=1)
        self._read = lru_cache(int(memory_gb * 1e9 / size))(read_entry)

    def __call__(self, photos: Sequence[Path]) -> Arrays:
        grids, pooled = zip(*(self._read(self.entries[photo]) for photo in photos), strict=True)
        return {"grid": np.stack(grids), "pooled": np.stack(pooled)}


class ScaledPhotos:
    """Reads the photos anew for each batch, and pads them to the largest."""

    batch_size = 1  # Padding changes the features at a photo's edge.

    def __init__(self, photos: Iterable[Path], resnet: ResNetSettings) -> None:
        self.resnet = resnet
        self.readable = set()
        for photo in dict.fromkeys(photos):
            try:
                load_photo(photo)
                self.readable.add(photo)
            except PhotoError as error:
                logger.warning("Photo left out. %s", error)

    def __call__(self, photos: Sequence[Path]) -> Arrays:
        scaled = [scaled_for(self.resnet, load_photo(photo)) for photo in photos]
        sizes = np.stack([own["image_size"] for own in scaled])
        images = np.full((len(photos), *sizes.max(axis=0), 3), MEAN_GREY, "uint8")
        for image, own, (height, width) in zip(images, scaled, sizes, strict=True):
            image[:height, :width] = own["image"]
        return {"image": images, "image_size": sizes}


DetectorInputs = EncodedPhotos | ScaledPhotos


def detector_inputs(
    photos: Iterable[Path],
    encoder: EncoderSpec | None,
    resnet: ResNetSettings | None,
    cache: Path,
    memory_gb: float = 0,
) -> DetectorInputs:
    if resnet:
        return ScaledPhotos(photos, resnet)
    assert encoder
    return EncodedPhotos(photos, encoder, cache.expanduser(), memory_gb)
