"""An open vocabulary for the detector: names its regions from the list of concepts.

N regions, C concepts, A attributes, S x S cells, D feature width.
"""

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import is_first
from keras_stylecap.models.detector.boxes import cell_shares, to_pixels
from keras_stylecap.models.detector.detector_settings import STRIDE
from keras_stylecap.vision import siglip
from keras_stylecap.vision.concept_matcher import ConceptMatcher
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.features import NamedRegions

# No box holds an event, and "person" says all that is known of one.
_UNNAMED = ("person", "child", "couple", "event", "solemn")
# At full sharpness the head finds the photo's subject in any box that touches it.
_SHARPNESS = 0.5
_BOX_POWER, _LARGE, _WHOLE_PHOTO = 0.25, 0.15, 0.9
_THIN = 0.2  # The cells of a plain border hold the gist of the whole photo.


class RegionNamer:
    def __init__(self, config: DetectorConfig, matcher: ConceptMatcher) -> None:
        assert config.encoder
        self.matcher, concepts = matcher, matcher.concepts
        checkpoint = siglip.image_checkpoint(config.encoder)
        weights = siglip.stored_variables(checkpoint, siglip.IMAGE_PREFIX, only="head.")
        self._head = siglip.SiglipPoolingHead(weights)
        kinds, names = np.array([(x.kind, x.name) for x in concepts]).T
        self._is_name = tf.constant(~np.isin(kinds, _UNNAMED) & ~np.isin(names, config.classes))
        self._names = tf.constant(names.tolist())
        # What may be said of most classes, such as a colour, may be said of anything.
        self._fits_anything = tf.constant(config.fits.mean(axis=0) > 0.5)

    def __call__(self, found: NamedRegions, attributes: Tensor, grid: Tensor) -> NamedRegions:
        """The trained classes' regions, and the named ones among them.

        Args:
            attributes: [N, A], whether or not they fit the class.
            grid: [S, S, D].
        """
        side = grid.shape[0]
        boxes = to_pixels(found.boxes[None], tf.fill([1, 2], float(side * STRIDE)))
        cells = tf.reshape(tf.cast(grid, tf.float32), [1, side * side, -1])
        pooled = self._head.pool(cells, cell_shares(boxes, side), _SHARPNESS)[0]
        chances = self.matcher(pooled)[0]
        sides = found.boxes[:, 2:] - found.boxes[:, :2]
        areas, best = tf.reduce_prod(sides, 1), tf.argmax(chances, 1)
        size = tf.minimum(areas / _LARGE, 1) * tf.where(areas > _WHOLE_PHOTO, 0.1, 1.0)
        scores = tf.reduce_max(chances, 1) * (found.scores * size) ** _BOX_POWER
        scores *= tf.minimum(tf.reduce_min(sides, 1) / _THIN, 1)
        # One region for each name: the cells of a part often stand for the whole.
        order = tf.argsort(-scores, stable=True)
        order = order[
            is_first(tf.gather(best, order)) & tf.gather(self._is_name, tf.gather(best, order))
        ]
        named = NamedRegions(
            found.boxes,
            tf.gather(self._names, best),
            scores,
            tf.where(self._fits_anything, attributes, 0),
        ).at(order)
        both = NamedRegions(*(tf.concat(pair, 0) for pair in zip(found, named, strict=True)))
        return both.at(tf.argsort(-both.scores, stable=True))
