"""From stored values to 8-bit sRGB: bit depth, colour profile and transparency."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms
from PIL import TiffImagePlugin as Tiff

LIGHT = 200  # A colour with no channel below this is hard to see on white.
_SPACES = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK", "LAB": "LAB"}  # The rest are RGB.
_WHITE_IS_ZERO = 0  # One of TIFF's photometric interpretations.
_SEPARATE_PLANES = 2


def in_srgb(stored: Image.Image) -> tuple[Image.Image, bool]:
    """A new RGB image, and whether it is recoloured.

    It is not if its colours are the stored ones, cut to their top 8 bits and laid on white.
    """
    if stored.mode in ("I", "F"):
        raise ValueError("its signed or 32-bit pixels have no known range; save it with 8 bits")
    image, rescaled = _in_8_bits(stored) if stored.mode.startswith("I;16") else (stored, False)
    space, alpha = _SPACES.get(image.mode, "RGB"), None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    profile = stored.info.get("icc_profile")
    transform = _to_srgb(profile, space) if profile and isinstance(profile, bytes) else None
    image = transform.apply(image.convert(space)) if transform else image.convert("RGB")
    on_black = False
    if alpha is not None:
        on_black = _is_mostly_light(image, alpha)
        ground = Image.new("RGB", image.size, "black" if on_black else "white")
        ground.paste(image, mask=alpha)
        image = ground
    return image, rescaled or bool(transform) or on_black


def check_tiff_layout(image: Image.Image) -> None:
    """Refuses the files with a plane for each channel that Pillow would misread in silence."""
    if getattr(image, "tag_v2", {}).get(Tiff.PLANAR_CONFIGURATION) != _SEPARATE_PLANES:
        return
    bits, photometric = _tiff_samples(image)
    # Its reader of uncompressed planes takes each for plain bytes or bits.
    is_plain = bits in (1, 8) and photometric != _WHITE_IS_ZERO
    if image.mode in ("LA", "PA") or (image.info.get("compression") == "raw" and not is_plain):
        raise ValueError(
            f"this TIFF's {bits}-bit samples in separate planes are not supported; save it as PNG"
        )


def _tiff_samples(image: Image.Image) -> tuple[int, int | None]:
    """Bits to a sample, and the photometric interpretation."""
    if not isinstance(image, Tiff.TiffImageFile):
        return 16, None
    tags = image.tag_v2
    return tags.get(Tiff.BITSPERSAMPLE, (1,))[0], tags.get(Tiff.PHOTOMETRIC_INTERPRETATION)


def _in_8_bits(deep: Image.Image) -> tuple[Image.Image, bool]:
    """Pillow's `convert` would clip deep greys to white, and leaves their tags unapplied."""
    values, (bits, photometric) = np.asarray(deep), _tiff_samples(deep)
    grey, is_negative = (values >> (bits - 8)).astype("uint8"), photometric == _WHITE_IS_ZERO
    image = Image.fromarray(~grey if is_negative else grey)
    if has_clear := "transparency" in deep.info:
        image.putalpha(Image.fromarray(values != deep.info["transparency"]))
    return image, is_negative or bits != 16 or has_clear


@lru_cache(8)
def _to_srgb(profile: bytes, space: str) -> ImageCms.ImageCmsTransform | None:
    """None for one of the many sRGB profiles, and for a damaged or unfitting one, as in viewers."""
    if space == "LAB":  # It needs no profile.
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), space, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    colours = np.array([[*product(range(0, 256, 17), repeat=3)]], "uint8")
    chart = Image.fromarray(colours).convert(space)
    gap = np.asarray(transform.apply(chart), int) - np.asarray(chart.convert("RGB"))
    # Their rounded primaries move a few saturated colours by some levels.
    return transform if np.abs(gap).mean() > 0.5 else None


def _is_mostly_light(image: Image.Image, alpha: Image.Image) -> bool:
    """Whether most of what can be seen would vanish on white. Exports have the same rule."""
    opacity = np.asarray(alpha)
    if opacity.min() == 255:
        return False
    is_light = np.logical_and.reduce([np.asarray(band) >= LIGHT for band in image.split()])
    return bool(2 * opacity.sum(where=is_light, dtype="int64") > opacity.sum(dtype="int64"))
