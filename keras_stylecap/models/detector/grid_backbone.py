"""Small layers on a frozen encoder's grid.

B photos, N regions, S x S cells, D the encoder's width.
"""

from collections.abc import Mapping

import keras
import tensorflow as tf
from keras import layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.building_blocks import apply_dense, built, dense
from keras_stylecap.models.detector.backbone import FeatureMaps, RoIFeatures
from keras_stylecap.models.detector.boxes import cell_shares, roi_align
from keras_stylecap.models.detector.detector_settings import STRIDE, GridSettings
from keras_stylecap.models.standardizer import Standardizer

_DILATIONS = (1, 2, 4)  # Together they span a grid of 14.
_SHAPE_DIM = 8


class GridBackbone(keras.Model):
    """Reads `grid` [B, S, S, D] and `pooled` [B, D]. A region's features are its cells' mean.

    That mean serves classification. Box regression also reads RoI align on a narrow feature map.
    """

    def __init__(self, settings: GridSettings, crop_size: int) -> None:
        super().__init__(name="backbone")
        depth, cell, width, head = (
            settings.depth,
            settings.cell_dim,
            settings.map_dim,
            settings.head_dim,
        )
        self.side, self.crop_size = settings.side, crop_size
        self.proposal_dim, self.feature_dim = cell + width, depth
        self.object_dim, self.attribute_dim = head + depth, head
        self.grid_scale = built(Standardizer(name="grid_scale"), depth)
        self.pooled_scale = built(Standardizer(name="pooled_scale"), depth)
        self.cell_layer = dense("cell_layer", depth, cell, bias=True)
        self.map_layer = dense("map_layer", cell, width)
        self.position = self.add_weight((self.side, self.side, width), "zeros", name="position")
        self.convolutions = [
            layers.Conv2D(width, 3, padding="same", dilation_rate=gap, name=f"convolution_{gap}")
            for gap in _DILATIONS
        ]
        for convolution in self.convolutions:
            convolution.build((None, self.side, self.side, width))
        self.object_crop = dense("object_crop", crop_size**2 * width + cell, head, bias=True)
        self.object_mean = dense("object_mean", depth + _SHAPE_DIM, head)
        self.object_photo = dense("object_photo", depth, head)
        self.object_layer = dense("object_layer", head, head, bias=True)
        self.attribute_cells = dense("attribute_cells", cell, head, bias=True)
        self.attribute_mean = dense("attribute_mean", 2 * depth + _SHAPE_DIM, head)
        self.drop_features = layers.SpatialDropout1D(settings.feature_dropout, name="drop_features")
        self.drop = layers.Dropout(settings.dropout, name="drop")
        self.built = True

    def feature_maps(self, inputs: Mapping[str, Tensor], training: bool) -> FeatureMaps:
        side = self.side
        grid = tf.reshape(tf.cast(inputs["grid"], tf.float32), [-1, side**2, self.feature_dim])
        grid = self.drop_features(self.grid_scale(grid), training=training)
        pooled = self.pooled_scale(tf.cast(inputs["pooled"], tf.float32))[:, None]
        pooled = self.drop(self.drop_features(pooled, training=training), training=training)
        cells = ops.relu(apply_dense(self.cell_layer, grid))
        square = tf.reshape(cells, [-1, side, side, cells.shape[-1]])
        narrow = apply_dense(self.map_layer, square) + self.position
        for convolution in self.convolutions:
            narrow += ops.relu(convolution(narrow))
        size = tf.fill([tf.shape(grid)[0], 2], float(side * STRIDE))
        return FeatureMaps(
            size, tf.concat([square, narrow], axis=-1), (grid, cells, narrow, pooled)
        )

    def roi_features(
        self, maps: FeatureMaps, boxes: Tensor, with_attributes: int, training: bool
    ) -> RoIFeatures:
        grid, cells, narrow, pooled = maps.for_regions
        shares = self._shares(boxes)
        mean, cell_mean, shape = shares @ grid, shares @ cells, self._shape(boxes)
        crops = roi_align(narrow, boxes, self.crop_size)
        crops = tf.reshape(crops, [-1, boxes.shape[1], crops.shape[2:].num_elements()])
        hidden = (
            apply_dense(self.object_crop, tf.concat([crops, cell_mean], axis=-1))
            + apply_dense(self.object_mean, tf.concat([mean, shape], axis=-1))
            + apply_dense(self.object_photo, pooled)
        )
        hidden = ops.relu(
            apply_dense(self.object_layer, self.drop(ops.relu(hidden), training=training))
        )
        for_objects = tf.concat([hidden, mean], axis=-1)

        boxes, own, cell_mean, shape = (
            x[:, :with_attributes] for x in (boxes, mean, cell_mean, shape)
        )
        # A box's middle is more surely the object than its corners are.
        middle = 0.75 * boxes + 0.25 * tf.roll(boxes, 2, axis=-1)
        core = self._shares(middle) @ grid
        hidden = apply_dense(self.attribute_cells, cell_mean) + apply_dense(
            self.attribute_mean, tf.concat([own, core, shape], axis=-1)
        )
        return RoIFeatures(mean, for_objects, self.drop(ops.gelu(hidden), training=training))

    def _shares(self, boxes: Tensor) -> Tensor:
        return tf.cast(cell_shares(boxes, self.side), self.compute_dtype)

    def _shape(self, boxes: Tensor) -> Tensor:
        """A box's place and size, scaled up so that hundreds of features do not swamp them."""
        edges = boxes / (self.side * STRIDE)
        sides = edges[..., 2:] - edges[..., :2]
        shape = tf.concat([2 * edges - 1, 2 * sides - 1, tf.math.log(sides + 0.02) + 1], axis=-1)
        return tf.cast(4 * shape, self.compute_dtype)
