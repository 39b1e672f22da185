"""From a photo's pixels, or from its cached features, to a captioner's inputs."""

from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.vision.features import Detections, Features, region_inputs
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.regions import Regions


class PhotoFeatures(NamedTuple):
    inputs: dict[str, Tensor]  # The model's, without a batch axis.
    checksum: Tensor  # Part of the seed, so that photos do not all draw alike.
    detections: Detections | None = None


class FeatureExtractor:
    """Gives the cells of an encoder's grid, or the regions that a detector finds.

    Args:
        encoder: The frozen encoder. A ResNet detector and imported regions have none.
        finder: The detector, if the captioner attends to its regions.
        grid_size: Cells to a side of the grid. Default: the encoder's own.
        region_count: How many detected or imported regions the captioner attends to.
    """

    def __init__(
        self,
        encoder: ImageEncoder | None,
        finder: RegionFinder | None = None,
        grid_size: int | None = None,
        region_count: int = 0,
    ) -> None:
        self.encoder, self.finder = encoder, finder
        self.grid_size, self.region_count = grid_size, region_count

    @property
    def longest_side(self) -> int:
        """Of what `resize` gives."""
        if self.encoder:
            return self.encoder.spec.image_size
        assert self.finder
        assert self.finder.config.model.resnet
        return self.finder.config.model.resnet.long_side

    def resize(self, pixels: Tensor) -> Tensor:
        network = self.encoder or self.finder
        assert network
        return network.resize(pixels)

    def __call__(self, resized: Tensor) -> PhotoFeatures:
        # Hashes the pixels and not the features, whose rounding differs between machines.
        checksum = _checksum(resized)
        if not self.finder:
            assert self.encoder
            [features] = self.encoder.encode([resized])
            return PhotoFeatures(features.model_inputs(self.grid_size), checksum)
        detections = self.finder.detect(resized, self.encoder)
        return PhotoFeatures(region_inputs(detections, self.region_count), checksum, detections)

    def from_stored(self, stored: Features | Regions) -> PhotoFeatures:
        """From an entry of a cache, or from imported regions."""
        checksum = _checksum(stored.pooled)
        if isinstance(stored, Features):
            return PhotoFeatures(stored.model_inputs(self.grid_size), checksum)
        detections = self.finder.as_detections(stored) if self.finder else None
        return PhotoFeatures(region_inputs(stored, self.region_count), checksum, detections)


def _checksum(values: Tensor) -> Tensor:
    return tf.bitcast(tf.fingerprint(tf.reshape(values, [1, -1]))[0], tf.int64)
