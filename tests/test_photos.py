import io
import re

import numpy as np
import pytest
from PIL import Image

from keras_stylecap import PhotoError
from keras_stylecap.data.photos import load_photo

PIXELS = np.kron([[20, 90, 160], [230, 50, 130]], np.ones((32, 32))).astype("uint8")
GREY = Image.fromarray(PIXELS)


def saved(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(GREY.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


FORMS = {
    "image": lambda: GREY,
    "array": lambda: PIXELS,
    "one channel": lambda: PIXELS[..., None],
    "exif": sideways,
    "16-bit": lambda: saved(Image.fromarray(PIXELS.astype("uint16") * 257)),
    "cmyk": lambda: saved(GREY.convert("CMYK"), "JPEG"),
    **{f: lambda f=f: saved(GREY.convert("RGB"), f) for f in "WEBP HEIF TIFF BMP GIF".split()},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_upright_pixels(form):
    loaded = np.asarray(load_photo(FORMS[form]()), float)
    assert loaded.shape == (64, 96, 3)
    assert np.abs(loaded - PIXELS[..., None]).mean() < 3


def test_transparency_is_white():
    assert load_photo(saved(Image.new("RGBA", (1, 1)))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("content", [None, b"", b"words", saved(GREY, "JPEG")[:-60]])
def test_an_unreadable_file_is_named(tmp_path, content):
    path = tmp_path / "holiday.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(PhotoError, match=re.escape(str(path))):
        load_photo(path)


@pytest.mark.parametrize("photo", [PIXELS / 255, np.stack([PIXELS] * 3), PIXELS[:0], None])
def test_what_would_be_a_guess_is_refused(photo):
    with pytest.raises(PhotoError):
        load_photo(photo)


@pytest.mark.parametrize("side", [12_000, 20_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = bytearray(saved(GREY, "BMP"))
    header[18:26] = 2 * side.to_bytes(4, "little")
    with pytest.raises(PhotoError, match="120,000,000 pixels"):
        load_photo(bytes(header))
