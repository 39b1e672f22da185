"""timm's ResNets, through KerasHub."""

import json

import keras
import keras_hub
import numpy as np
from keras import ops

from keras_stylecap.encoders.encoder_spec import EncoderSpec
from keras_stylecap.encoders.hub import download
from keras_stylecap.tensor import Tensor


def load_resnet(spec: EncoderSpec) -> tuple[keras.Model, np.ndarray, np.ndarray]:
    """The network, and the mean and standard deviation of the pixels that it was trained on."""
    # KerasHub's own download cannot pin a revision, so it gets the folder instead.
    download(spec.name, "model.safetensors", spec.revision)
    config = download(spec.name, "config.json", spec.revision)
    trained_with = json.loads(config.read_text(encoding="utf-8"))["pretrained_cfg"]
    mean, std = (255 * np.array(trained_with[key], "float32") for key in ("mean", "std"))
    return keras_hub.models.Backbone.from_preset(str(config.parent)), mean, std


class ResNetTower(keras.layers.Layer):
    """Maps pixels in 0..255, [B, S, S, 3], to the last stage [B, S/32, S/32, D] and its mean."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__(trainable=False, dtype="float32")
        self.backbone, self.mean, self.std = load_resnet(spec)
        self.built = True

    def call(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.backbone((ops.cast(pixels, "float32") - self.mean) / self.std, training=False)
        return grid, ops.mean(grid, axis=(1, 2))
