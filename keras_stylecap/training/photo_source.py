"""What a captioner in training sees of its photos: a grid, or detected or imported regions."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.feature_cache import FeatureCache, read_entry
from keras_stylecap.data.record import Record
from keras_stylecap.data.region_cache import (
    RegionInputs,
    detected_entries,
    imported_entries,
    read_regions,
)
from keras_stylecap.presets.config import RegionSource, find_detector
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.shipped_vectors import concept_matcher


def feature_cache(config: TrainingConfig) -> FeatureCache:
    encoder = ImageEncoder(config.encoder, jit_compile=True)
    return FeatureCache(config.machine.feature_cache.expanduser(), encoder)


class PhotoSource:
    """Fills the cache. `entries` has each photo that could be read."""

    def __init__(self, config: TrainingConfig, records: Sequence[Record], root: Path) -> None:
        self.config = config
        self.encoder: EncoderSpec | None = None
        self.finder: RegionFinder | None = None
        self.regions: RegionSource | None = None
        regions, folder = config.regions, config.machine.feature_cache
        photos = (record.photo for record in records)
        if regions is None:
            cache = feature_cache(config)
            self.encoder, self.entries = cache.encoder.spec, cache.fill(photos)
        elif regions.detector:
            self.regions = RegionSource(source="detector", count=regions.count)
            self.finder = RegionFinder.load(find_detector(regions.detector))
            self.encoder = self.finder.config.encoder
            by_photo = config.augmentation and config.augmentation.rule == "photo"
            if (by_photo or config.concepts) and not concept_matcher(self.encoder):
                raise UsageError("`concepts` and the rule `photo` need a detector on SigLIP 2.")
            self.entries = detected_entries(self.finder, photos, folder)
        else:
            self.regions = RegionSource(source="imported", count=regions.count)
            self.entries = imported_entries([root / x for x in regions.imported], records, folder)

    @cached_property
    def pooled(self) -> dict[Path, np.ndarray]:
        """Each photo's vector."""
        read = read_regions if self.regions else read_entry
        return {photo: read(x).pooled.astype("float32") for photo, x in self.entries.items()}

    def inputs(self) -> PhotoInputs:
        entry, memory_gb = next(iter(self.entries.values())), self.config.machine.memory_gb
        if self.regions:
            return RegionInputs(entry, self.regions.count, memory_gb)
        return PhotoInputs(entry, self.config.grid_size, memory_gb)
