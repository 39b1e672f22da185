import io
import os
import re
import warnings
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from photo_files import SRGB, from_srgb, icc_profile, in_adobe_rgb, logo, saved, tiff, with_chunk
from PIL import Image

from keras_stylecap import PhotoError
from keras_stylecap.serving.client import _to_send
from keras_stylecap.vision.photos import load_photo

PIXELS = np.kron([[20, 90, 160], [230, 50, 130]], np.ones((32, 32))).astype("uint8")
GREY = Image.fromarray(PIXELS)
COLOURS = [
    [[200, 40, 40], [60, 150, 60], [135, 190, 235]],
    [[9, 9, 9], [90, 60, 160], [230, 200, 40]],
]
PATCHES = Image.fromarray(np.kron(COLOURS, np.ones((32, 32, 1))).astype("uint8"))
NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype="uint8"))
SIDEWAYS = (0x0112, 3, 1, 6)


def gap(photo, expected):
    found, expected = np.asarray(load_photo(photo), int), np.asarray(expected)
    assert found.shape == expected.shape
    return np.abs(found - expected).mean()


class Tensor:
    def __array__(self):
        return PIXELS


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
    "tensor": Tensor,
    "open file": lambda: io.BytesIO(saved(GREY, "PNG")),
    "bytearray": lambda: bytearray(saved(GREY, "PNG")),
    "one channel": lambda: PIXELS[..., None],
    **{f"orientation {x}": lambda x=x: oriented(x) for x in range(1, 9)},
    **{f"sideways {f}": lambda f=f: oriented(6, f) for f in "PNG WEBP HEIF TIFF".split()},
    "palette": lambda: saved(GREY.convert("RGB").quantize(8), "PNG"),
    "animated": lambda: saved(GREY, "GIF", save_all=True, append_images=[GREY.rotate(180)]),
    "16-bit TIFF": lambda: saved(Image.fromarray(PIXELS.astype(">u2") * 257), "TIFF"),
    "16-bit": lambda: saved(Image.fromarray(PIXELS.astype("uint16") * 257), "PNG"),
    "cmyk": lambda: saved(GREY.convert("CMYK"), "JPEG"),
    **{f: lambda f=f: saved(GREY.convert("RGB"), f) for f in "WEBP HEIF TIFF BMP DIB GIF".split()},
    "no end marker": lambda: saved(GREY, "JPEG", progressive=True)[:-2],
    "profile": lambda: saved(GREY, "PNG", icc_profile=icc_profile([], from_srgb)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_upright_pixels(form):
    loaded = np.asarray(load_photo(FORMS[form]()), float)
    assert loaded.shape == (64, 96, 3)
    assert np.abs(loaded - PIXELS[..., None]).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "GIF", "TIFF"])
@pytest.mark.parametrize(
    ("colour", "ground"), [("#fff", 0), ("#ddd", 0), ("#f00", 255), ("#000", 255), ("#fff0", 255)]
)
def test_a_clear_ground_is_white_unless_that_would_hide_the_picture(kind, colour, ground):
    assert load_photo(saved(logo(colour), kind)).getpixel((0, 0)) == (ground,) * 3


def test_a_clear_grey_of_16_bits_is_white():
    file = saved(Image.fromarray(np.array([[256, 257]], "uint16")), "PNG", transparency=257)
    assert np.asarray(load_photo(file))[0, :, 0].tolist() == [1, 255]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "odd",
    [
        [(305, 5, 1, 8)],  # Software as a fraction.
        [(282, 2, 3, 0x3237)],  # The resolution as text,
        [(282, 1, 1, 72), (296, 3, 1, 2)],  # and as a byte.
        [(296, 2, 2, 0x32)],
        [(0x8769, 4, 1, 10**6)],  # A directory beyond the end.
    ],
)
def test_odd_exif_still_turns_the_photo(kind, odd):
    exif = b"Exif\0\0" + tiff([SIDEWAYS, *odd])
    assert gap(saved(Image.fromarray(STORED[5]), kind, exif=exif), GREY.convert("RGB")) < 2


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("junk", [b"XXXXXXXX", b"II*\0\xff\xff\xff\x7f", b"II+\0\0\0\0\0"])
def test_unreadable_exif_is_passed_over(kind, junk):
    exif = tiff([(305, 2, 2, 0x61)])
    file = saved(GREY.convert("RGB"), kind, exif=b"Exif\0\0" + exif)
    assert exif[:8] in file
    assert gap(file.replace(exif[:8], junk), GREY.convert("RGB")) < 2


JPEGS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 1},
    "progressive restarts": {"progressive": True, "restart_marker_rows": 1},
}


@pytest.mark.parametrize("layout", JPEGS)
@pytest.mark.parametrize(
    "trailer", [b"", b"\xff", bytes(99), b"SEFH\xff\xc4SEFT", saved(GREY, "JPEG")], ids=len
)
def test_a_jpeg_needs_no_end_marker(layout, trailer):
    whole = saved(NOISE, "JPEG", exif=b"Exif\0\0" + tiff([SIDEWAYS]), **JPEGS[layout])
    expected = np.rot90(Image.open(io.BytesIO(whole)), -1)
    assert gap(whole[:-2] + trailer, expected) == 0


@pytest.mark.parametrize("layout", JPEGS)
def test_a_jpeg_that_is_cut_off_anywhere_is_refused(layout):
    whole = saved(NOISE, "JPEG", **JPEGS[layout])
    markers = [found.start() for found in re.finditer(b"\xff[^\0]", whole[:-2])]
    for place in {*range(3, len(whole) - 3, 7), *markers[1:], *(x + 2 for x in markers[1:])}:
        for trailer in (b"", whole):
            if place in markers or not trailer:
                with pytest.raises(PhotoError):
                    load_photo(whole[:place] + trailer * (place > whole.index(b"\xff\xda")))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_a_colour_profile_is_applied_once(kind):
    stored, profile = in_adobe_rgb(PATCHES)
    file = (
        saved(stored, kind, icc_profile=profile, quality=100)
        if kind != "TIFF"
        else saved(stored, kind, icc_profile=profile)
    )
    centres = np.asarray(load_photo(load_photo(file)), int)[16::32, 16::32]
    np.testing.assert_allclose(centres, COLOURS, atol=4)
    assert np.abs(np.asarray(stored, int)[16::32, 16::32] - COLOURS).max() > 25


def test_a_profile_is_applied_to_a_palette_to_alpha_and_to_greys():
    stored, profile = in_adobe_rgb(PATCHES)
    for image in (stored.quantize(6), stored.convert("RGBA")):
        assert gap(saved(image, "PNG", icc_profile=profile), PATCHES) < 1
    linear = Image.fromarray(np.round(255 * from_srgb(PIXELS / 255)).astype("uint8"))
    file = saved(linear, "PNG", icc_profile=icc_profile([], lambda x: x))
    assert gap(file, GREY.convert("RGB")) < 2


@pytest.mark.parametrize(
    "profile", [icc_profile(SRGB, from_srgb), b"junk" * 50, icc_profile([], np.sqrt)], ids=len
)
def test_an_srgb_a_damaged_or_an_unfitting_profile_changes_no_pixel(profile):
    assert gap(saved(NOISE, "PNG", icc_profile=profile), NOISE) == 0


def raw_tiff(planes, bits, photometric, endian="<", planar=False):
    """Of `PIXELS`' size. `planes` are the bytes of each strip."""
    count = len(planes)
    starts = 8 + np.cumsum([0, *map(len, planes)])
    lists = np.array([starts[:-1], np.diff(starts)], f"{endian}u4").tobytes()
    where = (starts[-1], starts[-1] + 4 * count) if count > 1 else (8, len(planes[0]))
    shorts = {256: 96, 257: 64, 258: bits, 262: photometric, 277: count, 284: 1 + planar}
    entries = [(tag, 3, 1, value) for tag, value in shorts.items()]
    entries += [(273, 4, count, where[0]), (279, 4, count, where[1])]
    return tiff(entries, endian, b"".join(planes) + lists)


DEEP = PIXELS.astype("<u2") * 257


def test_deep_tiffs_are_read_by_their_tags():
    twelve = np.packbits(np.unpackbits(DEEP[..., None].view("uint8"), -1)[..., :12].ravel())
    for file in (raw_tiff([(~DEEP).tobytes()], 16, 0), raw_tiff([twelve.tobytes()], 12, 1)):
        assert gap(file, GREY.convert("RGB")) == 0
    assert gap(raw_tiff([PIXELS.tobytes()] * 3, 8, 2, planar=True), GREY.convert("RGB")) == 0


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (raw_tiff([DEEP.tobytes()] * 3, 16, 2, planar=True), "16-bit samples in separate planes"),
        (raw_tiff([PIXELS.tobytes()], 8, 0, planar=True), "separate planes"),
        (raw_tiff([DEEP.tobytes()], 16, 0, ">"), "unsupported TIFF file .unknown pixel mode"),
    ],
    ids=range(3),
)
def test_a_tiff_that_pillow_would_scramble_is_refused_with_the_cause(file, cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(file)


LARGE = zlib.compress(bytes(2**21))


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    ("kind", "body", "damaged"),
    [
        (b"zTXt", b"workflow\0\0" + LARGE, False),
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LARGE, False),
        (b"zTXt", b"Comment\0\7?", False),
        (b"tEXt", b"Comment\0hello", True),
        (b"pHYs", b"\0", False),
        (b"prVt", b"anything", True),
    ],
    ids=range(6),
)
def test_large_or_damaged_png_metadata_costs_no_turn_and_no_colour(kind, body, damaged, last):
    stored, profile = in_adobe_rgb(PATCHES.rotate(90, expand=True))
    png = saved(stored, "PNG", icc_profile=profile, exif=tiff([SIDEWAYS]))
    file = with_chunk(png, kind, body, last=last, damaged=damaged)
    assert gap(file, PATCHES) < 1
    with pytest.raises(PhotoError, match="truncated"):
        load_photo(file[: file.index(b"IDAT") + 60])


def test_a_large_profile_is_applied_and_an_orientation_in_xmp_survives_its_repair():
    stored, profile = in_adobe_rgb(PATCHES.rotate(180), padding=2**21)
    xmp = b'XML:com.adobe.xmp\0\0\0\0\0<rdf:Description tiff:Orientation="3"/>'
    assert gap(with_chunk(saved(stored, "PNG", icc_profile=profile), b"iTXt", xmp), PATCHES) < 1


@pytest.mark.parametrize("segment", [b"\xe0\0\6JFIF", b"\xee\0\7Adobe", b"\xe2\0\16ICC_PROFILE\0"])
def test_a_jpeg_segment_that_is_too_short_is_passed_over(segment):
    whole = saved(NOISE, "JPEG")
    assert gap(whole[:3] + segment + whole[2:], Image.open(io.BytesIO(whole))) == 0


def test_a_named_pipe_or_a_device_is_refused_and_the_shells_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "a.png")
    (tmp_path / "b.png").symlink_to(os.devnull)
    for path in tmp_path.iterdir():
        with pytest.raises(PhotoError, match=f"{path.name}: .* no regular file"):
            load_photo(path)
    reader, writer = os.pipe()
    os.write(writer, saved(PATCHES, "PNG"))
    os.close(writer)
    assert gap(f"/dev/fd/{reader}", PATCHES) == 0
    os.close(reader)


def test_an_open_file_is_read_whole_is_left_open_and_is_named(tmp_path):
    with (tmp_path / "a.png").open("w+b") as file:
        PATCHES.save(file, "PNG")
        assert gap(file, PATCHES) == gap(file, PATCHES) == 0
    with (tmp_path / "a.png").open() as file, pytest.raises(PhotoError, match=r"a\.png.*'rb'"):
        load_photo(file)


def test_a_given_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(oriented(6)))
    assert load_photo(image).size == load_photo(load_photo(image)).size == (96, 64)
    assert (image.size, image.getexif()[0x0112]) == ((64, 96), 6)


def test_the_client_sends_a_plain_jpeg_as_it_is_and_converts_any_other():
    plain = saved(PATCHES, "JPEG", icc_profile=icc_profile(SRGB, from_srgb))
    assert _to_send(plain) == _to_send(io.BytesIO(plain)) == plain
    stored, profile = in_adobe_rgb(PATCHES)
    odd_exif = saved(PATCHES, "JPEG", exif=b"Exif\0\0" + tiff([(282, 1, 1, 72), (296, 3, 1, 2)]))
    for file in (saved(stored, "JPEG", icc_profile=profile), plain[:-2] + bytes(99), odd_exif):
        sent = Image.open(io.BytesIO(_to_send(file)))
        assert (sent.format, sent.info) == ("PNG", {})
        assert gap(file, sent) == 0


@pytest.mark.parametrize("content", [None, b"", b"words", saved(GREY, "JPEG")[:-60]])
def test_an_unreadable_file_is_named(tmp_path, content):
    path = tmp_path / "holiday.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(PhotoError, match=re.escape(str(path))):
        load_photo(path)


@pytest.mark.parametrize("content", [b"", b"x", b"<html>Not found</html>"])
def test_another_kind_of_file_is_called_no_photo(content):
    with pytest.raises(PhotoError, match="not a photo in JPEG"):
        load_photo(content)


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
