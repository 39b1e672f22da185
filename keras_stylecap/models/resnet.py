"""timm's ResNets, through KerasHub."""

import json

import keras
import keras_hub
import numpy as np

from keras_stylecap.core.hub import download


def load_resnet(name: str, revision: str | None) -> tuple[keras.Model, np.ndarray, np.ndarray]:
    """The network, and the mean and standard deviation of the pixels that it was trained on."""
    # KerasHub's own download cannot pin a revision, so it gets the folder instead.
    config = download(name, "config.json", revision)
    download(name, "model.safetensors", config.parent.name)
    trained_with = json.loads(config.read_text(encoding="utf-8"))["pretrained_cfg"]
    mean, std = (255 * np.array(trained_with[key], "float32") for key in ("mean", "std"))
    return keras_hub.models.Backbone.from_preset(str(config.parent)), mean, std
