import io
import re
import warnings
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from keras_stylecap import PhotoError
from keras_stylecap.vision.photos import load_photo

PIXELS = np.kron([[20, 90, 160], [230, 50, 130]], np.ones((32, 32))).astype("uint8")
GREY = Image.fromarray(PIXELS)


def saved(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


# How a camera stores the pixels under each EXIF orientation.
STORED = [PIXELS, PIXELS[:, ::-1], PIXELS[::-1, ::-1], PIXELS[::-1]]
STORED += [PIXELS.T, PIXELS.T[::-1], PIXELS.T[::-1, ::-1], PIXELS.T[:, ::-1]]


def oriented(orientation, format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(Image.fromarray(STORED[orientation - 1]), format, exif=exif.tobytes())


FORMS = {
    "image": lambda: GREY,
    "array": lambda: PIXELS,
    "one channel": lambda: PIXELS[..., None],
    **{f"orientation {x}": lambda x=x: oriented(x) for x in range(1, 9)},
    **{f"sideways {f}": lambda f=f: oriented(6, f) for f in "PNG WEBP HEIF TIFF".split()},
    "palette": lambda: saved(GREY.convert("RGB").quantize(8)),
    "animated": lambda: saved(GREY, "GIF", save_all=True, append_images=[GREY.rotate(180)]),
    "16-bit TIFF": lambda: saved(Image.fromarray(PIXELS.astype(">u2") * 257), "TIFF"),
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


@settings(max_examples=300)
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 400), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_is_read_or_named_and_raises_nothing_else(form, place, junk, is_cut):
    if isinstance(file := FORMS[form](), bytes):
        rest = b"" if is_cut else file[place + len(junk) :]
        with warnings.catch_warnings(action="ignore"), suppress(PhotoError):
            assert load_photo(file[:place] + junk + rest).mode == "RGB"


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
