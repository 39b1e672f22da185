"""Pillow's bilinear resize as graph ops, to the last bit.

A model was trained on those pixels, and their checksum is part of a seed. `tf.image.resize` rounds
otherwise.
"""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor

_ONE = 2**22  # Pillow's weights are fixed-point numbers.
_BAND_PIXELS = 2**18  # Only this many at a time are widened from bytes.


def resize(pixels: Tensor, size: Tensor, crop: bool = False) -> Tensor:
    """`pixels` [H, W, 3 or 4] on white, at the height and width `size`. `crop` keeps a square."""
    # Pillow rounds after each pass, and begins with the height if that loses over twice as much.
    lost = tf.shape(pixels)[:2] - size
    height_first = (lost[0] > 0) & (lost[0] > 2 * lost[1])
    pixels = transposed_if(height_first, pixels)
    size = tf.where(height_first, tf.reverse(size, [0]), size)
    whole = tf.cast(tf.shape(pixels)[:2], tf.float64)
    seen = tf.fill([2], tf.reduce_min(whole)) if crop else whole
    for axis in (1, 0):
        pixels = _rows_to_columns(pixels, _weights(whole[axis], seen[axis], size[axis]))
    return transposed_if(height_first, pixels)


def transposed_if(wanted: Tensor, pixels: Tensor) -> Tensor:
    return tf.transpose(pixels, tf.where(wanted, [1, 0, 2], [0, 1, 2]))


def _weights(whole: Tensor, seen: Tensor, target: Tensor) -> tf.SparseTensor:
    """[target, whole]: a triangle about each new pixel, as wide as the old ones that it covers."""
    scale = seen / tf.cast(target, tf.float64)
    reach = tf.maximum(scale, 1)
    centres = (whole - seen) / 2 + (tf.range(tf.cast(target, tf.float64))[:, None] + 0.5) * scale
    sources = tf.floor(centres - reach) + tf.range(2 * tf.math.ceil(reach) + 2)
    shares = tf.nn.relu(1 - tf.abs(sources + 0.5 - centres) / reach)
    shares = tf.where((sources >= 0) & (sources < whole), shares, 0)
    shares = tf.cast(shares / tf.reduce_sum(shares, 1, keepdims=True) * _ONE + 0.5, tf.int32)
    used = tf.where(shares > 0)
    places = tf.stack([used[:, 0], tf.cast(tf.gather_nd(sources, used), tf.int64)], 1)
    shape = [tf.cast(target, tf.int64), tf.cast(whole, tf.int64)]
    return tf.SparseTensor(places, tf.gather_nd(shares, used), shape)


def _rows_to_columns(pixels: Tensor, weights: tf.SparseTensor) -> Tensor:
    """Resizes each row and stands it up, so that two passes give the photo back upright."""
    height, width = tf.shape(pixels)[0], tf.shape(pixels)[1]
    target, band = tf.cast(weights.dense_shape[0], tf.int32), _BAND_PIXELS // width

    def add_band(top: Tensor, done: Tensor) -> tuple[Tensor, Tensor]:
        columns = tf.cast(tf.transpose(pixels[top : top + band], [1, 0, 2]), tf.int32)
        columns = tf.cond(tf.shape(columns)[2] == 4, lambda: _on_white(columns), lambda: columns)
        sums = tf.sparse.sparse_dense_matmul(weights, tf.reshape(columns, [width, -1]))
        rounded = tf.cast(tf.minimum((sums + _ONE // 2) // _ONE, 255), tf.uint8)
        return top + band, tf.concat([done, tf.reshape(rounded, [target, -1, 3])], 1)

    return tf.while_loop(
        lambda top, _: top < height,
        add_band,
        (tf.constant(0), tf.zeros([target, 0, 3], tf.uint8)),
        (tf.TensorShape([]), tf.TensorShape([None, None, 3])),
        parallel_iterations=2,
    )[1]


def _on_white(pixels: Tensor) -> Tensor:
    colour, alpha = pixels[..., :3], pixels[..., -1:]
    return 255 - alpha + (colour * alpha + 127) // 255
