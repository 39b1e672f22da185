"""A photo beside its captions, as one picture for TensorBoard."""

import textwrap
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_SIDE = 320
_TEXT_WIDTH = 520


def caption_sheet(photo: Image.Image, captions: Mapping[str, str]) -> np.ndarray:
    """`captions` maps a style to its text."""
    text = "\n".join(
        textwrap.fill(f"{style}: {caption}", 56, subsequent_indent="    ")
        for style, caption in captions.items()
    )
    sheet = Image.new("RGB", (_SIDE + _TEXT_WIDTH, max(_SIDE, 64 * len(captions))), "white")
    sheet.paste(ImageOps.contain(photo, (_SIDE, _SIDE)))
    font = ImageFont.load_default(18)
    ImageDraw.Draw(sheet).multiline_text((_SIDE + 12, 10), text, "black", font, spacing=8)
    return np.asarray(sheet)
