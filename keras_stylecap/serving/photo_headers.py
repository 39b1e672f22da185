"""Reads a photo's size and orientation from its header, in graph ops, before it is decoded."""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import attempt, loop

_EXIF_WITHIN = 2**18  # Bytes. Each of a JPEG's segments has at most 2**16.
_EXIF, _ORIENTATION_TAG, _LONG = b"Exif\0\0", 0x0112, 4
_MOST_NAMESAKES = 64
_MOST_GIF_BLOCKS = 2**17  # 33 MB in blocks of the usual size.
_GIF_PALETTE, _GIF_EXTENSION, _GIF_CONTROL, _GIF_FRAME = 13, 0x21, 0xF9, 0x2C


def has_at(file: Tensor, start: int, marker: bytes) -> Tensor:
    return tf.reduce_all(_bytes(file, start + len(marker))[start:] == list(marker))


def jpeg_size(file: Tensor) -> Tensor:
    """Height and width, as from each of the functions below. They are 0 if it is damaged."""
    return attempt(lambda x: tf.io.extract_jpeg_shape(x, tf.int64), file, tf.zeros(3, tf.int64))[:2]


def png_size(file: Tensor) -> Tensor:
    size = _number(_bytes(file, 24), [20, 16], 4, big_endian=True)
    return size * tf.cast(has_at(file, 12, b"IHDR"), tf.int64)


def png_has_alpha(file: Tensor) -> Tensor:
    before_pixels = tf.strings.split(file, b"IDAT", maxsplit=1)[0]
    has_clear_colour = tf.size(tf.strings.split(before_pixels, b"tRNS", maxsplit=1)) > 1
    return (_bytes(file, 26)[25] & 4 > 0) | has_clear_colour


def webp_size(file: Tensor) -> Tensor:
    head = _bytes(file, 30)
    packed = _number(head, 21, 4)
    lossless = tf.stack([packed // 2**14, packed]) % 2**14 + 1
    lossy, extended = _number(head, [28, 26], 2) % 2**14, _number(head, [27, 24], 3) + 1
    plain = tf.where(has_at(file, 12, b"VP8L"), lossless, lossy)
    return tf.where(has_at(file, 12, b"VP8X"), extended, plain)


def is_animated_webp(file: Tensor) -> Tensor:
    return has_at(file, 12, b"VP8X") & (_bytes(file, 21)[20] & 2 > 0)


def first_gif_frame(file: Tensor) -> tuple[Tensor, Tensor]:
    """Two GIFs of the first frame alone, with white and with black for transparent, and its size.

    The decoder unpacks every frame, at whatever size the frame claims for itself.
    """
    data = tf.io.decode_raw(file + b"\0", tf.uint8)

    def at(place: Tensor) -> Tensor:
        return tf.cast(data[tf.minimum(place, tf.size(data) - 1)], tf.int32)

    def palette_bytes(flags: Tensor) -> Tensor:
        return flags // 128 * 3 * 2 ** (flags % 8 + 1)

    def past_blocks(place: Tensor, budget: Tensor) -> tuple[Tensor, Tensor]:
        place, budget = loop(
            lambda place, budget: (at(place) > 0) & (budget > 0),
            lambda place, budget: (place + at(place) + 1, budget - 1),
            place,
            budget,
        )
        return place + 1, budget - 1

    def past_extension(place: Tensor, budget: Tensor, clear: Tensor) -> tuple[Tensor, ...]:
        has_clear = (at(place + 1) == _GIF_CONTROL) & (at(place + 3) % 2 == 1)
        return *past_blocks(place + 2, budget), tf.where(has_clear, at(place + 6), clear)

    blocks = _GIF_PALETTE + palette_bytes(at(10))
    frame, budget, clear = loop(
        lambda place, budget, _: (at(place) == _GIF_EXTENSION) & (budget > 0),
        past_extension,
        blocks,
        _MOST_GIF_BLOCKS,
        -1,
    )
    own_palette = palette_bytes(at(frame + 9))
    end, budget = past_blocks(frame + 11 + own_palette, budget)

    start = tf.where(own_palette > 0, frame + 10, _GIF_PALETTE)
    has_clear = (clear >= 0) & (3 * clear < tf.where(own_palette > 0, own_palette, blocks - start))
    spot = start + 3 * clear
    grounds = tf.constant([b"\xff\xff\xff", b"\0\0\0"])
    files = tf.where(has_clear, _cut(file, 0, spot) + grounds + _cut(file, spot + 3, end), file)
    corner = _number(data, [frame + 3, frame + 1], 2) + _number(data, [frame + 7, frame + 5], 2)
    is_whole = (at(frame) == _GIF_FRAME) & (budget >= 0)
    size = tf.maximum(_number(data, [8, 6], 2), corner) * tf.cast(is_whole, tf.int64)
    return _cut(files, 0, blocks) + _cut(files, frame, end) + ";", size


def jpeg_orientation(file: Tensor) -> Tensor:
    """EXIF's number from 1, upright, to 8, as from each of the functions below."""
    return _orientation(_cut(file, 0, _EXIF_WITHIN), _EXIF, 0)


def png_orientation(file: Tensor) -> Tensor:
    return _orientation(file, b"eXIf", 0)


def webp_orientation(file: Tensor) -> Tensor:
    return _orientation(file, b"EXIF", 4)  # The chunk's length follows its name.


def _orientation(file: Tensor, name: bytes, gap: int) -> Tensor:
    """From the first TIFF header that lies `gap` bytes after `name`, which pixels may spell too."""
    pieces = tf.strings.split(file, name, maxsplit=_MOST_NAMESAKES)[1:] + bytes(16)
    # Some programs write JPEG's prefix into the other formats.
    starts = tf.where(tf.strings.substr(pieces, gap, len(_EXIF)) == _EXIF, gap + len(_EXIF), gap)
    pieces = tf.strings.substr(pieces, starts, tf.strings.length(pieces))
    heads = tf.strings.substr(pieces, 0, 4)
    tiff = tf.strings.reduce_join(pieces[(heads == b"II*\0") | (heads == b"MM\0*")][:1])
    data, big_endian = tf.io.decode_raw(tiff + b"\0", tf.uint8), has_at(tiff, 0, b"MM")
    directory = _number(data, 4, 4, big_endian)
    entries = directory + 2 + 12 * tf.range(_number(data, directory, 2, big_endian))
    entry = entries[_number(data, entries, 2, big_endian) == _ORIENTATION_TAG][:1]
    short, long = (_number(data, entry + 8, length, big_endian) for length in (2, 4))
    found = tf.reduce_sum(tf.where(_number(data, entry + 2, 2, big_endian) == _LONG, long, short))
    return tf.cast(tf.where((found >= 1) & (found <= 8), found, 1), tf.int32)


def _bytes(file: Tensor, length: int) -> Tensor:
    """The first bytes, and zeros past the end."""
    return tf.io.decode_raw(file, tf.uint8, fixed_length=length)


def _number(data: Tensor, starts: Tensor, length: int, big_endian: Tensor = False) -> Tensor:
    offsets = tf.range(length, dtype=tf.int64)
    places = tf.cast(starts, tf.int64)[..., None] + offsets
    digits = tf.gather(data, tf.minimum(places, tf.size(data, tf.int64) - 1))
    powers = 256 ** tf.where(big_endian, length - 1 - offsets, offsets)
    return tf.reduce_sum(tf.cast(digits, tf.int64) * powers, -1)


def _cut(file: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    start = tf.clip_by_value(start, 0, tf.reduce_min(tf.strings.length(file)))
    return tf.strings.substr(file, start, tf.maximum(stop - start, 0))
