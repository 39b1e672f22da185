"""The one path from a photo to its features, for training and for captioning."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import tensorflow as tf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.hub import download
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import traced
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.features import Features
from keras_stylecap.vision.resizing import central_square, resize


class ImageEncoder:
    """A frozen image encoder. Its weights are loaded when the first photo needs them.

    Args:
        spec: Which encoder, and how photos are resized for it.
        jit_compile: Compile with XLA. It costs seconds, and pays off over many photos.
    """

    precision = "float32"  # Of the computation. The feature cache is keyed by it.

    def __init__(self, spec: EncoderSpec, jit_compile: bool = False) -> None:
        if spec.is_siglip and spec.image_size != siglip.IMAGE_SIZE:
            raise UsageError(f"{spec.name} needs image_size {siglip.IMAGE_SIZE}.")
        self.spec = spec.pinned()
        self.jit_compile = jit_compile

    def resize(self, pixels: Tensor) -> Tensor:
        """uint8 RGB pixels as the encoder's square."""
        if self.spec.resize == "center_crop":
            pixels = central_square(pixels)
        return resize(pixels, [self.spec.image_size] * 2, self.spec.interpolation or "bilinear")

    def encode(self, squares: Sequence[Tensor]) -> list[Features]:
        """Features of resized photos, rounded to float16 exactly as the cache stores them."""
        grids, pooled = (tf.cast(x, tf.float16) for x in self.forward(tf.stack(squares)))
        return [Features(grids[i], pooled[i]) for i in range(len(squares))]

    @cached_property
    def forward(self) -> Callable[[Any], Any]:
        """From a batch of squares to their grids and pooled vectors."""
        if self.spec.is_siglip:
            checkpoint = download(self.spec.name, "model.safetensors", self.spec.revision)
            tower = siglip.SiglipImageTower(checkpoint)
        else:
            from keras_stylecap.vision.resnet import ResNetTower  # KerasHub is slow to import.

            tower = ResNetTower(self.spec)
        return traced(tower.call, self.jit_compile)
