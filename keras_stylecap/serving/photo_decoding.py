"""From a file's bytes to an upright photo inside a graph, with a message in place of a failure."""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import attempt, first_error
from keras_stylecap.serving import photo_headers as headers
from keras_stylecap.serving.protocol import MAX_SIDE, UNREADABLE
from keras_stylecap.vision.photos import MAX_PIXELS

_OTHER_FORMAT = f"{UNREADABLE}: not a JPEG, PNG, GIF or still WebP file."
_DAMAGED = f"{UNREADABLE}: the file is damaged or cut off."
_TOO_LARGE = f"{UNREADABLE}: more than {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side."


def decode_photo(file: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels [H, W, 3], and an error that is empty if they are the photo's."""
    is_webp = headers.has_at(file, 0, b"RIFF") & headers.has_at(file, 8, b"WEBP")
    formats = [
        (headers.has_at(file, 0, b"\xff\xd8\xff"), _jpeg),
        (headers.has_at(file, 0, b"\x89PNG\r\n\x1a\n"), _png),
        (headers.has_at(file, 0, b"GIF8"), _gif),
        (is_webp & ~headers.is_animated_webp(file), _webp),
        (True, lambda _: (_nothing(), tf.constant(_OTHER_FORMAT))),
    ]
    which = tf.argmax(tf.cast([is_it for is_it, _ in formats], tf.int32), output_type=tf.int32)
    pixels, error = tf.switch_case(which, [partial(read, file) for _, read in formats])
    pixels = tf.cond(tf.shape(pixels)[2] == 4, lambda: _on_white(pixels), lambda: pixels)
    return tf.ensure_shape(pixels, [None, None, 3]), error


def _jpeg(file: Tensor) -> tuple[Tensor, Tensor]:
    # TensorFlow's default is a faster transform than Pillow's, and a coarser one.
    decode = partial(tf.io.decode_jpeg, channels=3, dct_method="INTEGER_ACCURATE")
    pixels, error = _guarded(decode, file, headers.jpeg_size(file))
    return _upright(pixels, headers.jpeg_orientation(file)), error


def _png(file: Tensor) -> tuple[Tensor, Tensor]:
    def decode(file: Tensor) -> Tensor:
        # TensorFlow adds a nearly transparent alpha to a PNG of fewer than 8 bits a pixel.
        with_alpha, without = (partial(tf.io.decode_png, file, channels) for channels in (4, 3))
        return tf.cond(headers.png_has_alpha(file), with_alpha, without)

    return _guarded(decode, file, headers.png_size(file))


def _gif(file: Tensor) -> tuple[Tensor, Tensor]:
    return _guarded(lambda x: tf.io.decode_gif(x)[0], *headers.first_gif_frame(file))


def _webp(file: Tensor) -> tuple[Tensor, Tensor]:
    return _guarded(lambda x: tf.io.decode_webp(x)[0], file, headers.webp_size(file))


def _guarded(
    decode: Callable[[Tensor], Tensor], file: Tensor, size: Tensor
) -> tuple[Tensor, Tensor]:
    too_large = (tf.reduce_max(size) > MAX_SIDE) | (tf.reduce_prod(size) > MAX_PIXELS)
    is_safe = ~too_large & tf.reduce_all(size > 0)
    pixels = attempt(lambda x: decode(x), tf.where(is_safe, file, ""), _nothing())
    return pixels, first_error((too_large, _TOO_LARGE), (tf.size(pixels) == 0, _DAMAGED))


def _nothing() -> Tensor:
    return tf.zeros((0, 0, 3), tf.uint8)


def _on_white(pixels: Tensor) -> Tensor:
    """A channel at a time and in 16 bits, since a photo may have 120 million pixels."""
    alpha = tf.cast(pixels[..., -1], tf.uint16)
    channels: list[Tensor] = []
    for index in range(3):
        with tf.control_dependencies(channels):
            colour = (tf.cast(pixels[..., index], tf.uint16) * alpha + 127) // 255
            channels.append(tf.cast(colour + 255 - alpha, tf.uint8))
    return tf.stack(channels, -1)


def _upright(pixels: Tensor, orientation: Tensor) -> Tensor:
    turned = tf.transpose(pixels, tf.where(orientation > 4, [1, 0, 2], [0, 1, 2]))
    flips = tf.reduce_any(orientation == tf.constant([[3, 4, 7, 8], [2, 3, 6, 7]]), 1)
    return tf.cond(
        tf.reduce_any(flips), lambda: tf.reverse(turned, tf.range(2)[flips]), lambda: turned
    )
