"""The one resize, for training, the Python API and exports."""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector.detector_settings import LEAST_SIDE

# A large JPEG is decoded at reduced size, but with this many pixels to each that a network sees.
OVERSAMPLING = 2


def resize(pixels: Tensor, size: Tensor, method: str = "bilinear") -> Tensor:
    """uint8 `pixels` [H, W, 3] at the height and width `size`.

    Width first, and rounded after each pass, as in Pillow, whose pixels the presets were trained
    on. In one pass many pixels differ from those by a level, which changes a caption in ten.
    """
    for target in ([tf.shape(pixels)[0], size[1]], size):
        exact = tf.image.resize(pixels, target, method, antialias=True)
        pixels = tf.saturate_cast(exact + 0.5, tf.uint8)
    return pixels


def central_square(pixels: Tensor) -> Tensor:
    side = tf.reduce_min(tf.shape(pixels)[:2])
    return tf.image.resize_with_crop_or_pad(pixels, side, side)


def resize_within(pixels: Tensor, short_side: int, long_side: int) -> Tensor:
    """Keeps the aspect ratio, and scales until one of the sides reaches its limit."""
    sides = tf.cast(tf.shape(pixels)[:2], tf.float64)
    scale = tf.reduce_min([short_side, long_side] / tf.sort(sides))
    return resize(pixels, tf.maximum(tf.cast(tf.round(sides * scale), tf.int32), LEAST_SIDE))
