"""Boxes and heat maps on photos."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keras_stylecap.core.results import Region

_COLOURS = ("#ffd60a", "#4cc9f0", "#ff8fab", "#80ed99", "#ffa94d", "#d0bfff")
_GLOW = (76, 60, 0)
_FONT_SIZE = 14


def scaled(photo: Image.Image, long_side: int) -> Image.Image:
    width, height = (max(round(side * long_side / max(photo.size)), 1) for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BICUBIC)


def with_boxes(photo: Image.Image, regions: Sequence[Region], named: bool = True) -> Image.Image:
    """The first region is drawn on top."""
    picture = photo.copy()
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(_FONT_SIZE)
    coloured = [(region, _COLOURS[i % len(_COLOURS)]) for i, region in enumerate(regions)][::-1]
    for region, colour in coloured:
        draw.rectangle(region.box, outline=colour, width=2)
    for region, colour in coloured if named else ():
        text = f"{region.score:.2f} {region}"
        width = font.getlength(text) + 6
        x = max(min(region.box[0], picture.width - width), 0)
        y = max(region.box[1] - _FONT_SIZE - 4, 0)
        draw.rectangle((x, y, x + width, y + _FONT_SIZE + 4), colour)
        draw.text((x + 3, y + 1), text, "black", font)
    return picture


def lit(photo: Image.Image, boxes: np.ndarray, weights: np.ndarray) -> Image.Image:
    """The photo, dark but for `boxes` [K, 4] in its pixels, each as bright as its weight."""
    heat = np.zeros((photo.height, photo.width))
    for (x0, y0, x1, y1), weight in zip(np.rint(boxes).astype(int), weights, strict=True):
        heat[y0:y1, x0:x1] += weight
    heat = heat[..., None] / max(heat.max(), 1e-9)
    # Brightness alone would not show on a dark object.
    glowing = np.asarray(photo) * (0.3 + 0.4 * heat) + heat * _GLOW
    return Image.fromarray(glowing.astype("uint8"))
