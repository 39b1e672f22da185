"""timm's ResNets, through KerasHub."""

import json

import keras
import keras_hub
import numpy as np
from keras import ops

from keras_stylecap.encoders.encoder_spec import EncoderSpec
from keras_stylecap.encoders.hub import download
from keras_stylecap.tensor import Tensor


class ResNetTower(keras.layers.Layer):
    """Maps pixels in 0..255, [B, S, S, 3], to the last stage [B, S/32, S/32, D] and its mean."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__(trainable=False, dtype="float32")
        # KerasHub's own download cannot pin a revision, so it gets the folder instead.
        download(spec.name, "model.safetensors", spec.revision)
        config = download(spec.name, "config.json", spec.revision)
        self.backbone = keras_hub.models.Backbone.from_preset(str(config.parent))
        trained_with = json.loads(config.read_text(encoding="utf-8"))["pretrained_cfg"]
        self.mean = 255 * np.array(trained_with["mean"], "float32")
        self.std = 255 * np.array(trained_with["std"], "float32")
        self.built = True

    def call(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.backbone((ops.cast(pixels, "float32") - self.mean) / self.std, training=False)
        return grid, ops.mean(grid, axis=(1, 2))
