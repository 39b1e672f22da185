"""The paper's backbone: a ResNet, cut before its last stage.

B photos, N regions.
"""

import math
from collections.abc import Mapping

import keras
import tensorflow as tf
from keras import layers

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector.backbone import FeatureMaps, RoIFeatures
from keras_stylecap.models.detector.boxes import roi_align
from keras_stylecap.models.detector.detector_settings import STRIDE, ResNetSettings
from keras_stylecap.models.resnet import load_resnet

_TUNED = ("stack1", "stack2", "stack3")  # Not the stem or the first stage.


class ResNetBackbone(keras.Model):
    """Reads `image` [B, H, W, 3] in 0..255, and `image_size` [B, 2] if photos are padded."""

    proposal_dim = 512

    def __init__(self, settings: ResNetSettings, crop_size: int) -> None:
        super().__init__(name="backbone")
        self.side, self.crop_size = math.ceil(settings.long_side / STRIDE), crop_size
        resnet, self.mean, self.std = load_resnet(settings.name, settings.revision)
        for layer in resnet.layers:  # A few photos are too few for batch statistics.
            layer.trainable = layer.name.startswith(_TUNED) and isinstance(layer, layers.Conv2D)
        cut = resnet.pyramid_outputs["P4"]
        self.body = keras.Model(resnet.input, cut, name="body")
        self.last_stage = keras.Model(cut, resnet.output, name="last_stage")
        self.feature_dim = self.object_dim = self.attribute_dim = resnet.output.shape[-1]
        self.convolution = layers.Conv2D(
            self.proposal_dim,
            3,
            padding="same",
            activation="relu",
            kernel_initializer=keras.initializers.RandomNormal(stddev=0.01),
            name="convolution",
        )
        self.convolution.build(cut.shape)
        self.built = True

    def feature_maps(self, inputs: Mapping[str, Tensor], training: bool) -> FeatureMaps:
        image = tf.cast(inputs["image"], tf.float32)
        whole = tf.tile(tf.shape(image)[None, 1:3], [tf.shape(image)[0], 1])
        cells = self.body((image - self.mean) / self.std, training=False)
        size = tf.cast(inputs.get("image_size", whole), tf.float32)
        return FeatureMaps(size, self._padded(self.convolution(cells)), (self._padded(cells),))

    def roi_features(
        self, maps: FeatureMaps, boxes: Tensor, with_attributes: int, training: bool
    ) -> RoIFeatures:
        crops = roi_align(maps.for_regions[0], boxes, self.crop_size)
        last = self.last_stage(tf.reshape(crops, [-1, *crops.shape[2:]]), training=False)
        features = tf.reshape(tf.reduce_mean(last, [1, 2]), [-1, boxes.shape[1], self.feature_dim])
        return RoIFeatures(features, features, features[:, :with_attributes])

    def _padded(self, cells: Tensor) -> Tensor:
        """Anchors and RoI align need one shape. Padding the photo would cost far more."""
        return tf.image.pad_to_bounding_box(cells, 0, 0, self.side, self.side)
