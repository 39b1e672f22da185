"""A frozen ResNet as an image encoder."""

import keras
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.resnet import load_resnet
from keras_stylecap.vision.encoder_spec import EncoderSpec


class ResNetTower(keras.layers.Layer):
    """Maps pixels in 0..255, [B, S, S, 3], to the last stage [B, S/32, S/32, D] and its mean."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__(trainable=False, dtype="float32")
        self.backbone, self.mean, self.std = load_resnet(spec.name, spec.revision)
        self.built = True

    def call(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.backbone((ops.cast(pixels, "float32") - self.mean) / self.std, training=False)
        return grid, ops.mean(grid, axis=(1, 2))
