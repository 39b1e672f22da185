"""A photo above its captions, as one picture for TensorBoard."""

import textwrap
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_WIDTH = 350  # TensorBoard shrinks anything wider, and the text with it.
_PHOTO_HEIGHT = 224


def caption_sheet(photo: Image.Image, captions: Mapping[str, str]) -> np.ndarray:
    """`captions` maps a style to its text."""
    lines = [
        line
        for style, caption in captions.items()
        for line in textwrap.wrap(f"{style}: {caption}", 50, subsequent_indent="    ")
    ]
    sheet = Image.new("RGB", (_WIDTH, _PHOTO_HEIGHT + 18 * len(lines) + 8), "white")
    sheet.paste(ImageOps.pad(photo, (_WIDTH, _PHOTO_HEIGHT), color="white"))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for number, line in enumerate(lines):
        draw.text((4, _PHOTO_HEIGHT + 4 + 18 * number), line, "black", font)
    return np.asarray(sheet)
