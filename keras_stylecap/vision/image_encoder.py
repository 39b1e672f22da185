"""The one path from a photo to its features, for training and for captioning."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageOps

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.hub import download
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.features import Features


class ImageEncoder:
    """A frozen image encoder. Its weights are loaded when the first photo needs them.

    Args:
        spec: Which encoder, and how photos are resized for it.
        jit_compile: Compile with XLA. It costs seconds, and pays off over many photos.
    """

    def __init__(self, spec: EncoderSpec, jit_compile: bool = False) -> None:
        if spec.is_siglip and spec.image_size != siglip.IMAGE_SIZE:
            raise UsageError(f"{spec.name} needs image_size {siglip.IMAGE_SIZE}.")
        self.spec = spec.pinned()
        self.jit_compile = jit_compile

    def resize(self, photo: Image.Image) -> np.ndarray:
        """An RGB photo as the encoder's square of bytes."""
        size = (self.spec.image_size, self.spec.image_size)
        if self.spec.resize == "center_crop":
            return np.asarray(ImageOps.fit(photo, size, Image.Resampling.BILINEAR))
        return np.asarray(photo.resize(size, Image.Resampling.BILINEAR))

    def encode(self, squares: Sequence[np.ndarray]) -> list[Features]:
        """Features of resized photos, rounded to float16 exactly as the cache stores them."""
        grids, pooled = (np.asarray(x, "float16") for x in self.forward(np.stack(squares)))
        return [Features(*pair) for pair in zip(grids, pooled, strict=True)]

    @cached_property
    def forward(self) -> Callable[[Any], Any]:
        """From a batch of squares to their grids and pooled vectors."""
        if self.spec.is_siglip:
            checkpoint = download(self.spec.name, "model.safetensors", self.spec.revision)
            tower = siglip.SiglipImageTower(checkpoint)
        else:
            from keras_stylecap.vision.resnet import ResNetTower  # KerasHub is slow to import.

            tower = ResNetTower(self.spec)
        if keras.backend.backend() != "tensorflow":
            return tower.call
        return tf.function(tower.call, jit_compile=self.jit_compile or None, autograph=False)
