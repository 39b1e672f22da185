"""From a file's bytes to an upright photo inside a graph, with a message in place of a failure."""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import attempt, count, first_error
from keras_stylecap.serving import photo_headers as headers
from keras_stylecap.serving.protocol import MAX_SIDE, UNREADABLE
from keras_stylecap.vision.colours import LIGHT
from keras_stylecap.vision.photos import MAX_PIXELS

_OTHER_FORMAT = f"{UNREADABLE}: not a JPEG, PNG, GIF or still WebP file."
_DAMAGED = f"{UNREADABLE}: the file is damaged or cut off."
_TOO_LARGE = f"{UNREADABLE}: more than {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side."
_RATIOS = (1, 2, 4, 8)

_Decoded = tuple[Tensor, Tensor, Tensor]  # The pixels as stored, the error and the orientation.


def decode_photo(file: Tensor, least_side: int) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels [H, W, 3], the photo's own height and width, and an error or an empty string.

    A JPEG is reduced as in `vision.photos`.
    """
    is_jpeg = headers.has_at(file, 0, b"\xff\xd8\xff")
    is_webp = headers.has_at(file, 0, b"RIFF") & headers.has_at(file, 8, b"WEBP")
    jpeg_size = headers.jpeg_size(tf.where(is_jpeg, file, ""))
    formats: list[tuple[Tensor, Callable[[Tensor], _Decoded]]] = [
        (is_jpeg, partial(_jpeg, jpeg_size, least_side)),
        (headers.has_at(file, 0, b"\x89PNG\r\n\x1a\n"), _png),
        (headers.has_at(file, 0, b"GIF8"), _gif),
        (is_webp & ~headers.is_animated_webp(file), _webp),
        (True, lambda _: (_nothing(), tf.constant(_OTHER_FORMAT), tf.constant(1))),
    ]
    which = tf.argmax(tf.cast([is_it for is_it, _ in formats], tf.int32), output_type=tf.int32)
    pixels, error, orientation = tf.switch_case(which, [partial(read, file) for _, read in formats])
    pixels = tf.cond(tf.shape(pixels)[2] == 4, lambda: _on_a_ground(pixels), lambda: pixels)
    size = tf.where(is_jpeg, tf.cast(jpeg_size, tf.int32), tf.shape(pixels)[:2])
    size = tf.where(orientation > 4, tf.reverse(size, [0]), size)
    return tf.ensure_shape(_upright(pixels, orientation), [None, None, 3]), size, error


def _jpeg(size: Tensor, least_side: int, file: Tensor) -> _Decoded:
    def decode(file: Tensor) -> Tensor:
        # TensorFlow's default is a faster transform than Pillow's, and a coarser one.
        at = partial(tf.io.decode_jpeg, file, 3, dct_method="INTEGER_ACCURATE")
        halvings = count(tf.reduce_min(size) // least_side >= _RATIOS[1:])
        return tf.switch_case(halvings, [partial(at, ratio) for ratio in _RATIOS])

    return *_guarded(decode, file, size), headers.jpeg_orientation(file)


def _png(file: Tensor) -> _Decoded:
    def decode(file: Tensor) -> Tensor:
        # TensorFlow adds a nearly transparent alpha to a PNG of fewer than 8 bits a pixel.
        with_alpha, without = (partial(tf.io.decode_png, file, channels) for channels in (4, 3))
        return tf.cond(headers.png_has_alpha(file), with_alpha, without)

    return *_guarded(decode, file, headers.png_size(file)), headers.png_orientation(file)


def _gif(file: Tensor) -> _Decoded:
    def decode(files: Tensor) -> Tensor:
        # The decoder gives no alpha. It is 0 where the two grounds show.
        on_white, on_black = (tf.io.decode_gif(files[index])[0] for index in range(2))
        return tf.concat([on_white, 255 - (on_white - on_black)[..., :1]], -1)

    return *_guarded(decode, *headers.first_gif_frame(file)), tf.constant(1)


def _webp(file: Tensor) -> _Decoded:
    pixels, error = _guarded(lambda x: tf.io.decode_webp(x)[0], file, headers.webp_size(file))
    return pixels, error, headers.webp_orientation(file)


def _guarded(
    decode: Callable[[Tensor], Tensor], file: Tensor, size: Tensor
) -> tuple[Tensor, Tensor]:
    too_large = (tf.reduce_max(size) > MAX_SIDE) | (tf.reduce_prod(size) > MAX_PIXELS)
    is_safe = ~too_large & tf.reduce_all(size > 0)
    pixels = attempt(lambda x: decode(x), tf.where(is_safe, file, ""), _nothing())
    return pixels, first_error((too_large, _TOO_LARGE), (tf.size(pixels) == 0, _DAMAGED))


def _nothing() -> Tensor:
    return tf.zeros((0, 0, 3), tf.uint8)


def _on_a_ground(pixels: Tensor) -> Tensor:
    """On white, or on black if most of what can be seen is light, as in `vision.colours`.

    A channel at a time and in 16 bits, since a photo may have 120 million pixels.
    """
    opacity = pixels[..., -1]
    darkest = tf.minimum(tf.minimum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    light = _total(opacity * tf.cast(darkest >= LIGHT, tf.uint8))
    is_white = tf.cast(2 * light <= _total(opacity), tf.uint16)
    alpha = tf.cast(opacity, tf.uint16)
    channels: list[Tensor] = []
    for index in range(3):
        with tf.control_dependencies(channels):
            colour = (tf.cast(pixels[..., index], tf.uint16) * alpha + 127) // 255
            channels.append(tf.cast(colour + (255 - alpha) * is_white, tf.uint8))
    return tf.stack(channels, -1)


def _total(values: Tensor) -> Tensor:
    """A row's sum fits in 32 bits."""
    return tf.reduce_sum(tf.cast(tf.reduce_sum(tf.cast(values, tf.int32), 1), tf.int64))


def _upright(pixels: Tensor, orientation: Tensor) -> Tensor:
    turned = tf.transpose(pixels, tf.where(orientation > 4, [1, 0, 2], [0, 1, 2]))
    flips = tf.reduce_any(orientation == tf.constant([[3, 4, 7, 8], [2, 3, 6, 7]]), 1)
    return tf.cond(
        tf.reduce_any(flips), lambda: tf.reverse(turned, tf.range(2)[flips]), lambda: turned
    )
