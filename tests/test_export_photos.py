"""An export's decoding and resizing, against Pillow's."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from photo_files import readable, saved, tiff, turned, unreadable, with_chunk
from PIL import Image

from keras_stylecap.serving.photo_decoding import decode_photo
from keras_stylecap.vision.photos import load_photo, read_photo
from keras_stylecap.vision.resizing import central_square, resize

PIXELS, SIZE = tf.TensorSpec([None] * 3, tf.uint8), tf.TensorSpec([2], tf.int32)
LEAST_SIDE = 448
decode_with_size = tf.function(
    lambda file: decode_photo(file, LEAST_SIDE), [tf.TensorSpec([], tf.string)], autograph=False
)
squash = tf.function(lambda x, size: resize(x, size), [PIXELS, SIZE], autograph=False)
crop = tf.function(lambda x, size: resize(central_square(x), size), [PIXELS, SIZE], autograph=False)


def decode(file):
    return decode_with_size(file)[::2]


@pytest.fixture(scope="module")
def photo(temple):
    return load_photo(temple).resize((150, 100))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_every_kind_of_file_gives_pillows_pixels(photo):
    for name, file in readable(photo).items():
        pixels, error = decode(file)
        assert error == "", name
        expected = load_photo(file)
        assert pixels.shape[:2] == expected.size[::-1], name
        np.testing.assert_array_equal(pixels, expected, name)


@pytest.mark.parametrize(
    ("size", "reduced"),
    [
        ((1300, 895), (1300, 895)),
        ((1301, 896), (651, 448)),
        ((1793, 2003), (449, 501)),
        ((4001, 3590), (501, 449)),
    ],
)
@pytest.mark.parametrize("saving", [{}, {"subsampling": 0, "progressive": True}])
def test_a_large_jpeg_is_reduced_as_in_python(temple, size, reduced, saving):
    large, exif = load_photo(temple).resize(size), Image.Exif()
    exif[0x0112] = 6
    file = saved(large, "JPEG", exif=exif, **saving)
    reading = read_photo(file, least_side=LEAST_SIDE)
    assert (reading.image.size, reading.size) == (reduced[::-1], size[::-1])
    pixels, own_size, _ = decode_with_size(file)
    np.testing.assert_array_equal(pixels, reading.image)
    assert tuple(own_size.numpy()) == size
    whole = squash(np.asarray(load_photo(file)), [224, 224]).numpy().astype(int)
    assert np.abs(squash(pixels, [224, 224]).numpy() - whole).mean() < 3
    unended = read_photo(file[:-2], least_side=LEAST_SIDE)
    np.testing.assert_array_equal(unended.image, reading.image)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_a_sideways_png_or_webp_comes_upright(photo, kind):
    pixels, _ = decode(turned(photo.rotate(90, expand=True), 6, kind=kind))
    assert np.abs(pixels.numpy() - np.asarray(photo, int)).mean() < 6


@settings(max_examples=60)
@given(st.integers(0, 30), st.binary(max_size=6), st.booleans(), st.sampled_from("<>"))
def test_damaged_exif_never_costs_the_photo(place, junk, is_cut, endian):
    exif = tiff([(0x0112, 3, 1, 6)], endian)
    exif = exif[:place] + junk + (b"" if is_cut else exif[place + len(junk) :])
    pixels, error = decode(with_chunk(saved(Image.new("L", (3, 2)), "PNG"), b"eXIf", exif))
    assert (error, sorted(pixels.shape[:2])) == ("", [2, 3])


def test_cmyk_differs_only_by_rounding(photo):
    inks = np.dstack([np.asarray(photo.convert("CMYK"))[..., :3], photo.convert("L")])
    file = saved(Image.frombytes("CMYK", photo.size, inks.tobytes()), "JPEG")
    np.testing.assert_allclose(decode(file)[0], np.asarray(load_photo(file), int), atol=1)


def test_a_bad_file_gives_its_cause(photo):
    for name, (file, cause) in unreadable(photo).items():
        assert cause in decode(file)[1].numpy().decode(), name


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP"])
def test_a_file_with_damaged_bytes_gives_a_photo_or_a_message(photo, kind):
    rng, file = np.random.default_rng(0), saved(photo.resize((12, 8)), kind)
    for _ in range(60):
        damaged = np.frombuffer(file, "uint8").copy()
        damaged[rng.integers(rng.choice([40, len(file)]), size=2)] = rng.integers(256, size=2)
        pixels, error = decode(damaged.tobytes())
        assert (error == "") == (tf.size(pixels) > 0)


def assert_within_a_level(pixels, expected):
    """Each of the two passes can round the other way, and very rarely both do."""
    gap = np.abs(np.asarray(pixels, int) - np.asarray(expected, int))
    assert gap.max() <= 2
    assert (gap > 1).mean() < 1e-3


def test_a_resized_photo_has_nearly_all_of_pillows_values(temple):
    image = load_photo(temple)
    expected = np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR), int)
    gap = np.abs(resize(np.asarray(image), [224, 224]).numpy() - expected)
    assert gap.max() <= 1
    assert gap.mean() < 0.05  # In one pass it is about 0.15.


@settings(max_examples=60)
@given(st.tuples(*[st.integers(1, 700)] * 2), st.tuples(*[st.integers(32, 300)] * 2))
def test_resizing_is_within_one_level_of_pillows(shape, size):
    pixels = np.random.default_rng(shape).integers(256, size=(*shape, 3), dtype="uint8")
    image, square = Image.fromarray(pixels), size[:1] * 2
    expected = image.resize(size[::-1], Image.Resampling.BILINEAR)
    assert_within_a_level(squash(pixels, size), expected)
    np.testing.assert_array_equal(squash(pixels, size), resize(pixels, size))  # As in Python.
    side = min(shape)
    top, left = ((length - side) // 2 for length in shape)
    centre = image.crop((left, top, left + side, top + side))
    expected = centre.resize(square, Image.Resampling.BILINEAR)
    assert_within_a_level(crop(pixels, square), expected)
