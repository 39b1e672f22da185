"""Which region each word of a caption looked at."""

import math
import textwrap
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from keras_stylecap.core.results import Region
from keras_stylecap.data.concept_examples import copies_in
from keras_stylecap.generation.candidate_search import voice_for
from keras_stylecap.generation.decoder import as_tensors
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.search import style_weights
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.models.concept_reader import known_words
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.english import FUNCTION_WORDS
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.concept_table import Slots
from keras_stylecap.vision.drawing import lit, scaled, with_boxes
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_TILE, _COLUMNS, _GAP, _LINE = 200, 5, 8, 22
_OVERVIEW = 3 * _TILE + 2 * _GAP


@dataclass(frozen=True, eq=False)
class Explanation:
    """A caption, and the attention that wrote it.

    Args:
        photo: The upright photo.
        text: The caption.
        words: Its words.
        regions: What the model could look at: a detector's regions, or a grid's unlabelled cells.
        attention: [words, regions]. Each row sums to 1.
        objects: The regions that the detector is sure of.
    """

    photo: Image.Image
    text: str
    words: tuple[str, ...]
    regions: tuple[Region, ...]
    attention: np.ndarray
    objects: tuple[Region, ...] = ()

    @property
    def looked_at(self) -> list[tuple[str, Region]]:
        """Each word with the region that it attended to most."""
        rows = zip(self.words, self.attention, strict=True)
        return [(word, self.regions[row.argmax()]) for word, row in rows if self.regions]

    def picture(self) -> Image.Image:
        """The photo with its objects or its heat map, above one tile for each word."""
        overview, tile = scaled(self.photo, _OVERVIEW), scaled(self.photo, _TILE)
        if any(region.label for region in self.regions):
            overview = with_boxes(overview, [self._on(overview, r) for r in self.objects])
        else:
            content = [word not in FUNCTION_WORDS for word in self.words]
            overview = self._lit(overview, self.attention[content].sum(axis=0))
        lines = textwrap.wrap(self.text, 32)
        top, step = max(overview.height, 30 * len(lines)) + 2 * _GAP, tile.height + 2 * _LINE + _GAP
        rows = math.ceil(len(self.words) / _COLUMNS)
        sheet = Image.new("RGB", (_COLUMNS * (_TILE + _GAP) + _GAP, top + rows * step), "white")
        sheet.paste(overview, (_GAP, _GAP))
        draw = ImageDraw.Draw(sheet)
        large, plain, small = (ImageFont.load_default(size) for size in (24, 18, 13))
        draw.multiline_text((_OVERVIEW + 3 * _GAP, _GAP), "\n".join(lines), "black", large)
        for index, (word, region) in enumerate(self.looked_at):
            weights = self.attention[index]
            x, y = _GAP + index % _COLUMNS * (_TILE + _GAP), top + index // _COLUMNS * step
            shown = with_boxes(self._lit(tile, weights), [self._on(tile, region)], named=False)
            sheet.paste(ImageOps.pad(shown, (_TILE, tile.height), color="white"), (x, y))
            draw.text((x, y + tile.height + 2), word, "black", plain)
            # A weak region's label is a guess, and would mislead.
            name = textwrap.shorten(str(region), 26) if region in self.objects else "this region"
            draw.text(
                (x, y + tile.height + _LINE + 2), f"{weights.max():.0%} on {name}", "#555", small
            )
        return sheet

    def _lit(self, picture: Image.Image, weights: np.ndarray) -> Image.Image:
        boxes = np.array([self._on(picture, region).box for region in self.regions])
        return lit(picture, boxes, weights)

    def _on(self, picture: Image.Image, region: Region) -> Region:
        across, down = np.divide(picture.size, self.photo.size)
        x0, y0, x1, y1 = region.box
        return replace(region, box=(x0 * across, y0 * down, x1 * across, y1 * down))


def explain(
    preset: Preset,
    pipeline: CaptionPipeline,
    photo: Image.Image,
    features: PhotoFeatures,
    options: SelectedOptions,
    text: str,
) -> Explanation:
    """Runs the model over `text` again, for its attention."""
    words, regions = tokenize(text), _regions(preset, photo, features)
    model = preset.models[int(voice_for(pipeline.decoder, options))]
    tokens = known_words(np.array(pipeline.vocabulary.encode(words)), model.vocabulary_size)
    inputs = features.inputs | {
        "style": options.style,
        "tokens": np.asarray(tokens, "int32"),
        "informed": np.False_,
    }
    if (table := preset.concept_table) and features.slots:
        # The search told the model which words it had copied, and how sure to be.
        slots = Slots._make(map(np.asarray, features.slots))
        inputs["copies"] = copies_in(words, slots, table)
        inputs["certainty"] = options.number("sure_chance")
    inputs = {name: np.asarray(values)[None] for name, values in inputs.items()}
    if (neutral := preset.config.neutral) is not None:
        strength = options.number("strength")[None]
        inputs["style_weights"] = style_weights(model, inputs["style"], neutral, strength)
    attention = np.asarray(model(as_tensors(inputs))["attention"])[0, : len(words), : len(regions)]
    finder = preset.finder
    objects = [r for r in regions if finder and r.score > finder.config.model.score_threshold]
    return Explanation(photo, text, tuple(words), tuple(regions), attention, tuple(objects))


def _regions(preset: Preset, photo: Image.Image, features: PhotoFeatures) -> list[Region]:
    """Where in the photo each real row of the model's `regions` lies."""
    count, encoder = len(features.inputs["regions"]), preset.config.encoder
    if preset.finder and features.detections:
        return preset.finder.as_regions(features.detections).described(*photo.size)[:count]
    seen = (min(photo.size),) * 2 if encoder and encoder.resize == "center_crop" else photo.size
    side = math.isqrt(count)
    xs, ys = (
        np.linspace((whole - part) / 2, (whole + part) / 2, side + 1).tolist()
        for whole, part in zip(photo.size, seen, strict=True)
    )
    cells = product(range(side), repeat=2)
    return [Region((xs[x], ys[y], xs[x + 1], ys[y + 1]), "", 1.0, {}) for y, x in cells]
