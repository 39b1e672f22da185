"""From a photo's pixels, or from its cached features, to a captioner's inputs."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.tracing import TracedWhenHot
from keras_stylecap.vision.concept_matcher import ConceptMatcher, Scene
from keras_stylecap.vision.concept_table import ConceptTable, Slots
from keras_stylecap.vision.features import Detections, Features, region_inputs
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.regions import Regions

_BLANK_RANGE = 12  # Levels between a blank picture's darkest and lightest pixel, at most.


class PhotoFeatures(NamedTuple):
    inputs: dict[str, Tensor]  # The model's, without a batch axis.
    checksum: Tensor  # Part of the seed, so that photos do not all draw alike.
    is_blank: Tensor
    detections: Detections | None = None
    # With an encoder that has text vectors:
    concepts: Tensor = None  # [concepts], the matcher's chances
    scene: Scene | None = None
    # With a model that reads concepts:
    details: Tensor = None  # [groups], the probe's chances
    slots: Slots | None = None


class FeatureExtractor:
    """Gives the cells of an encoder's grid, or the regions that a detector finds.

    Args:
        encoder: The frozen encoder. A ResNet detector and imported regions have none.
        finder: The detector, if the captioner attends to its regions.
        grid_size: Cells to a side of the grid. Default: the encoder's own.
        region_count: How many detected or imported regions the captioner attends to.
        matcher: Finds concepts, for the safety rules.
        table: Makes them inputs too, for a model that reads them.
    """

    def __init__(
        self,
        encoder: ImageEncoder | None,
        finder: RegionFinder | None = None,
        grid_size: int | None = None,
        region_count: int = 0,
        matcher: ConceptMatcher | None = None,
        table: ConceptTable | None = None,
    ) -> None:
        self.encoder, self.finder = encoder, finder
        self.grid_size, self.region_count = grid_size, region_count
        self.matcher, self.table = matcher, table
        self._described = TracedWhenHot(self._describe)

    @property
    def longest_side(self) -> int:
        """Of what `resize` gives."""
        if self.encoder:
            return self.encoder.size
        assert self.finder
        return self.finder.longest_side

    def resize(self, pixels: Tensor) -> Tensor:
        network = self.encoder or self.finder
        assert network
        return network.resize(pixels)

    def __call__(self, resized: Tensor) -> PhotoFeatures:
        found: Features | Detections
        if self.finder:
            found = self.finder.detect(resized, self.encoder)
        else:
            assert self.encoder
            [found] = self.encoder.encode([resized])
        photo: PhotoFeatures = self._described((), resized, found)
        return photo

    def _describe(self, resized: Tensor, found: Features | Detections) -> PhotoFeatures:
        spread = tf.reduce_max(resized, [0, 1]) - tf.reduce_min(resized, [0, 1])
        is_blank = tf.reduce_all(spread <= _BLANK_RANGE)
        if isinstance(found, Features):
            inputs, detections = found.model_inputs(self.grid_size), None
        else:
            inputs, detections = region_inputs(found, self.region_count), found
        # Hashes the pixels and not the features, whose rounding differs between machines.
        return self._with_concepts(PhotoFeatures(inputs, _checksum(resized), is_blank, detections))

    def from_stored(self, stored: Features | Regions) -> PhotoFeatures:
        """From an entry of a cache, or from imported regions."""
        if isinstance(stored, Features):
            inputs, detections = stored.model_inputs(self.grid_size), None
        else:
            inputs = region_inputs(stored, self.region_count)
            detections = self.finder.as_detections(stored) if self.finder else None
        photo = PhotoFeatures(inputs, _checksum(stored.pooled), tf.constant(False), detections)
        return self._with_concepts(photo)

    def _with_concepts(self, photo: PhotoFeatures) -> PhotoFeatures:
        if not self.matcher:
            return photo
        pooled = photo.inputs["pooled"][None]
        chances, scene = self.matcher(pooled)
        photo = photo._replace(concepts=chances[0], scene=_first(scene))
        if not self.table:
            return photo
        details = self.table.probe(pooled)
        slots = self.table.select(chances, details)
        inputs = photo.inputs | _first(self.table.model_inputs(slots))
        return photo._replace(inputs=inputs, details=details[0], slots=_first(slots))


def _first(batch: Any) -> Any:
    return tf.nest.map_structure(lambda values: values[0], batch)


def _checksum(values: Tensor) -> Tensor:
    return tf.bitcast(tf.fingerprint(tf.reshape(values, [1, -1]))[0], tf.int64)
