"""The one loader of photos: any source in, an upright sRGB image out."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from keras_stylecap.core.errors import PhotoError
from keras_stylecap.vision.colours import check_tiff_layout, in_srgb
from keras_stylecap.vision.photo_repair import Repaired, repair

register_heif_opener()


class SupportsArray(Protocol):
    """A NumPy array, or a tensor of TensorFlow, PyTorch or JAX."""

    def __array__(self) -> Any: ...


PhotoFile = str | os.PathLike[str] | bytes | IO[bytes]
Photo = PhotoFile | Image.Image | SupportsArray

MAX_PIXELS = 120_000_000
# Left out on purpose: formats such as EPS, for which Pillow runs another program.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "DIB", "GIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_Loaded = tuple[Image.Image, tuple[int, int]]  # With the stored width and height.


class Reading(NamedTuple):
    image: Image.Image
    recoloured: bool  # See `in_srgb`.
    as_stored: bool  # RGB or grey that needed no repair, no turn and no other colours.
    size: tuple[int, int]  # The upright photo's width and height, even if `image` is reduced.


def load_photo(photo: Photo, name: str = "the photo") -> Image.Image:
    """Reads a photo by its content. A `PhotoError` names it by its path, or else by `name`."""
    return read_photo(photo, name).image


def read_photo(photo: Photo, name: str = "the photo", least_side: int | None = None) -> Reading:
    """As `load_photo`, and what had to be done to the stored pixels.

    A JPEG is decoded at a half, a quarter or an eighth of its size if that leaves `least_side`.
    """
    with _blaming(photo, name):
        if isinstance(photo, Image.Image):
            return _upright_srgb(*_loaded(photo))
        if not is_file(photo):
            return _upright_srgb(*_loaded(_from_array(photo)))
        with _stream(photo) as stream:
            try:
                decoded = _decoded(stream, least_side)
            except Exception:  # Pillow gives up on sound pixels for a flaw beside them.
                if not (repaired := repair(stream)):
                    raise
                decoded = _from_repaired(repaired, least_side)
                return _upright_srgb(*decoded)._replace(as_stored=False)
            return _upright_srgb(*decoded)


def is_file(photo: Photo) -> bool:
    """Whether it is a path, a file's bytes or an open file, and not pixels."""
    kinds = (str, os.PathLike, bytes, bytearray, memoryview)
    return isinstance(photo, kinds) or hasattr(photo, "read")


def photo_bytes(photo: Photo, name: str = "the photo") -> bytes:
    """The content of a photo for which `is_file` holds."""
    with _blaming(photo, name), _stream(photo) as stream:
        return stream.read()


def named_file(content: bytes, name: str) -> IO[bytes]:
    """A photo that errors call by `name`."""
    file = io.BytesIO(content)
    file.name = name
    return file


def photo_name(photo: Photo, name: str = "the photo") -> str:
    """Its path, if it has one."""
    path = photo if isinstance(photo, str | os.PathLike) else getattr(photo, "name", None)
    return os.fspath(path) if is_file(photo) and isinstance(path, str | os.PathLike) else name


@contextmanager
def _blaming(photo: Photo, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damaged files fail in every way there is.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        if isinstance(error, Image.DecompressionBombError):
            cause = f"more than {MAX_PIXELS:,} pixels"
        raise PhotoError(f"Cannot read {photo_name(photo, name)}: {cause.rstrip('.')}.") from error


@contextmanager
def _stream(source: Any) -> Iterator[IO[bytes]]:
    """Seekable, and at its start."""
    if isinstance(source, str | os.PathLike):
        mode = os.stat(source).st_mode
        # The shell's own pipes, as in `/dev/stdin`, have a writer. Another may wait for ever.
        is_piped = stat.S_ISFIFO(mode) and os.fspath(source).startswith(("/dev/", "/proc/"))
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or is_piped):
            raise ValueError("it is a pipe, a socket or a device, and no regular file")
        with open(source, "rb") as file, _stream(file) as stream:
            yield stream
    elif not hasattr(source, "read"):
        yield io.BytesIO(source)
    elif isinstance(source.read(0), str):
        raise ValueError("it is open as text; open it with the mode 'rb'")
    elif hasattr(source, "seekable") and source.seekable():
        source.seek(0)
        yield source
    else:
        yield io.BytesIO(source.read())


def _decoded(stream: IO[bytes], least_side: int | None = None) -> _Loaded:
    """`Image.open` would hide why a file fails, and warns of sizes that `MAX_PIXELS` allows."""
    Image.init()
    head = stream.read(16).ljust(16)  # Some of Pillow's checks fail on a shorter one.
    problem = f"not a photo in {', '.join(FORMATS)}"
    for kind in FORMATS:
        opener, accepts = Image.OPEN[kind]
        if accepts and accepts(head):
            stream.seek(0)
            try:
                image = opener(stream, "")
            except SyntaxError as error:  # HEIF and AVIF can begin alike, so go on.
                problem = f"a damaged or unsupported {kind} file ({str(error).strip()})"
            else:
                return _loaded(image, least_side)
    raise ValueError(problem)


def _from_repaired(repaired: Repaired, least_side: int | None) -> _Loaded:
    if repaired.probe:  # At full size: a reduced one ignores a block's last coefficients.
        files = (repaired.content, repaired.probe)
        if len({_decoded(io.BytesIO(file))[0].tobytes() for file in files}) > 1:
            raise ValueError("the file is truncated")
    image, size = _decoded(io.BytesIO(repaired.content), least_side)
    image.info.update(repaired.info)
    return image, size


def _loaded(image: Image.Image, least_side: int | None = None) -> _Loaded:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is not 1 to {MAX_PIXELS:,} pixels")
    check_tiff_layout(image)
    size = image.size
    if least_side and isinstance(image, JpegImageFile):  # HEIF's draft would be a thumbnail.
        image.draft(None, (least_side, least_side))
    image.load()
    return image, size


def _from_array(pixels: object) -> Image.Image:
    if not hasattr(pixels, "__array__"):
        raise ValueError(
            f"expected a path, bytes, open file, PIL image, array or tensor, not {type(pixels)}"
        )
    array = np.asarray(pixels)
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    # Floats are refused because their range, 0..1 or 0..255, would be a guess.
    if array.dtype != np.uint8 or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise ValueError(
            "an array must be uint8 of shape (height, width) or (height, width, 1, 3 or 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return Image.fromarray(array)


def _upright_srgb(stored: Image.Image, size: tuple[int, int]) -> Reading:
    try:
        orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
        turn = _TURNS.get(orientation)
    except Exception:  # Viewers show a photo with unreadable EXIF as it is stored.
        turn = None
    image, recoloured = in_srgb(stored)
    if turn is not None:
        image = image.transpose(turn)
        size = size[::-1] if orientation > 4 else size
    image.info = {}  # Or reading the result would turn it and convert it once more.
    as_stored = turn is None and not recoloured and stored.mode in ("RGB", "L")
    return Reading(image, recoloured, as_stored, size)
