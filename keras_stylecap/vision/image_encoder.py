"""The one path from a photo to its features, for training and for captioning."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import tensorflow as tf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import traced
from keras_stylecap.tracing import TracedForAllCallers
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import SIGLIP2, EncoderSpec
from keras_stylecap.vision.features import Features
from keras_stylecap.vision.precision import Precision, has_vnni
from keras_stylecap.vision.resizing import central_square, resize

_FAST_SIZE = 160  # 100 tokens in place of 196.


class ImageEncoder:
    """A frozen image encoder. Its weights are loaded when the first photo needs them.

    Args:
        spec: Which encoder, and how photos are resized for it.
        jit_compile: Compile with XLA. It costs seconds, and pays off over many photos.
        precision: Of the computation. Only SigLIP has another than float32.
        fast: SigLIP sees a smaller square.
    """

    def __init__(
        self,
        spec: EncoderSpec,
        jit_compile: bool = False,
        precision: Precision = "float32",
        fast: bool = False,
    ) -> None:
        if spec.is_siglip and spec.image_size != siglip.IMAGE_SIZE:
            raise UsageError(f"{spec.name} needs image_size {siglip.IMAGE_SIZE}.")
        self.spec, self.size = spec.pinned(), _FAST_SIZE if fast else spec.image_size
        self.jit_compile, self.precision = jit_compile, precision

    def resize(self, pixels: Tensor) -> Tensor:
        """uint8 RGB pixels as the encoder's square."""
        if self.spec.resize == "center_crop":
            pixels = central_square(pixels)
        return resize(pixels, [self.size] * 2, self.spec.interpolation or "bilinear")

    def encode(self, squares: Sequence[Tensor]) -> list[Features]:
        """Features of resized photos, rounded to float16 exactly as the cache stores them."""
        grids, pooled = (tf.cast(x, tf.float16) for x in self.forward(tf.stack(squares)))
        return [Features(grids[i], pooled[i]) for i in range(len(squares))]

    @cached_property
    def forward(self) -> Callable[[Any], Any]:
        """From a batch of squares to their grids and pooled vectors."""
        if not self.spec.is_siglip:
            from keras_stylecap.vision.resnet import ResNetTower  # KerasHub is slow to import.

            return traced(ResNetTower(self.spec).call, self.jit_compile)
        if self.precision == "int8":
            from keras_stylecap.vision.int8_tower import Int8Tower

            return Int8Tower(self.spec, self.size)
        checkpoint = siglip.image_checkpoint(self.spec)
        weights = siglip.stored_variables(checkpoint, siglip.IMAGE_PREFIX, precision=self.precision)
        tower = siglip.SiglipImageTower(weights)
        if self.precision == "bfloat16":
            # XLA has no fast product for it, and Grappler would round otherwise than an export.
            return TracedForAllCallers(tower.call, jit_compile=False)
        return traced(tower.call, self.jit_compile)


def fastest_precision(spec: EncoderSpec | None) -> Precision:
    """Of those that cost captions next to nothing, as measured for the default encoder alone."""
    is_faster = has_vnni() and not tf.config.get_visible_devices("GPU")
    return "int8" if spec and spec.name == SIGLIP2 and is_faster else "float32"
