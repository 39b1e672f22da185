"""What a preset's captioner sees of a photo."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.results import Region
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.seeded_draws import checksum
from keras_stylecap.presets.preset import Preset
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import Photo, load_photo
from keras_stylecap.vision.regions import Regions


class View(NamedTuple):
    inputs: dict[str, np.ndarray]  # A batch of one.
    checksum: Tensor  # Of the pixels: features differ between machines by their rounding.
    photo: Image.Image | None  # Imported regions come without one.
    regions: Regions | None  # None for a grid.


class Viewer:
    def __init__(self, preset: Preset) -> None:
        self.preset, config = preset, preset.config
        self.encoder = ImageEncoder(config.encoder) if config.encoder else None

    def view(self, given: Photo | Regions, name: str) -> View:
        config = self.preset.config
        if isinstance(given, Regions):
            depth = self.preset.model.feature_dim
            if not config.is_imported or given.features.shape[1] != depth:
                wanted = f"features of width {depth}" if config.is_imported else "photos"
                raise UsageError(f"This model takes {wanted}, not these imported features.")
            return self._of_regions(given, checksum(given.pooled), None)
        config.check_reads_photos()
        photo = load_photo(given, name)
        if finder := self.preset.finder:
            pixels = finder.resize(photo)
            return self._of_regions(finder.find(pixels), checksum(pixels), photo)
        assert self.encoder
        square = self.encoder.resize(photo)
        [features] = self.encoder.encode([square])
        inputs = _batch(features.model_inputs(config.grid_size))
        return View(inputs, checksum(square), photo, None)

    def places(self, view: View) -> list[Region]:
        """Where in the photo each real row of `view.inputs["regions"]` lies."""
        assert view.photo
        (width, height), count = view.photo.size, view.inputs["regions"].shape[1]
        if view.regions is not None:
            return view.regions.described(width, height)[:count]
        cropped = self.encoder and self.encoder.spec.resize == "center_crop"
        seen = (min(width, height),) * 2 if cropped else (width, height)
        side = math.isqrt(count)
        xs, ys = (
            np.linspace((whole - part) / 2, (whole + part) / 2, side + 1).tolist()
            for whole, part in zip((width, height), seen, strict=True)
        )
        cells = product(range(side), repeat=2)
        return [Region((xs[x], ys[y], xs[x + 1], ys[y + 1]), "", 1.0, {}) for y, x in cells]

    def _of_regions(self, regions: Regions, identity: Tensor, photo: Image.Image | None) -> View:
        assert self.preset.config.regions
        inputs = _batch(regions.model_inputs(self.preset.config.regions.count))
        return View(inputs, identity, photo, regions)


def _batch(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: value[None] for name, value in inputs.items()}
