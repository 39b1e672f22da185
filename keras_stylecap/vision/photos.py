"""The one loader of photos: any source in, an upright RGB image out."""

import io
import os
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from keras_stylecap.core.errors import PhotoError

register_heif_opener()

Photo = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 120_000_000
# Left out on purpose: formats such as EPS, for which Pillow runs another program.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")


def load_photo(photo: Photo, name: str = "the photo") -> Image.Image:
    """Reads a photo by its content. A `PhotoError` names it by its path, or else by `name`."""
    if isinstance(photo, str | os.PathLike):
        name = os.fspath(photo)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS rules.
            if isinstance(photo, np.ndarray):
                return _upright_rgb(_from_array(photo))
            if isinstance(photo, Image.Image):
                return _upright_rgb(photo)
            if not isinstance(photo, str | os.PathLike | bytes):
                raise ValueError(f"expected a path, bytes, PIL image or array, not {type(photo)}")
            source = io.BytesIO(photo) if isinstance(photo, bytes) else photo
            with Image.open(source, formats=FORMATS) as opened:
                return _upright_rgb(opened)
    except UnidentifiedImageError as error:
        raise PhotoError(f"Cannot read {name}: not a photo in {', '.join(FORMATS)}.") from error
    except Image.DecompressionBombError as error:
        raise PhotoError(f"Cannot read {name}: more than {MAX_PIXELS:,} pixels.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise PhotoError(f"Cannot read {name}: {cause}.") from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    # Floats are refused because their range, 0..1 or 0..255, would be a guess.
    if array.dtype != np.uint8 or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise ValueError(
            "an array must be uint8 of shape (height, width) or (height, width, 1, 3 or 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return Image.fromarray(array)


def _upright_rgb(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is not 1 to {MAX_PIXELS:,} pixels")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # `convert` would clip these to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
    elif image.mode in ("I", "F"):
        raise ValueError("its 32-bit pixels have no known range; save it with 8 or 16 bits")
    if image.has_transparency_data:
        coloured = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(coloured, mask=coloured)
    return image if image.mode == "RGB" else image.convert("RGB")
