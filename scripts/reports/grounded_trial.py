"""A preset that has a detector, on one data set."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from keras_stylecap.data.region_cache import read_regions
from keras_stylecap.generation.grounded_writer import GroundedWriter
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.regions import Regions
from reports.trial import Trial


class GroundedTrial(Trial):
    """Each photo has constraints of its own, so photos are captioned one at a time."""

    @property
    def detector(self) -> DetectorConfig:
        assert self.validator.preset.finder
        return self.validator.preset.finder.config

    @cached_property
    def regions(self) -> list[Regions]:
        return [read_regions(self.validator.entries[photo]) for photo in self.photos]

    @cached_property
    def swapped(self) -> list[Regions]:
        """Each photo's own regions, with the next photo's attributes, rank for rank."""
        others = [*self.regions[1:], self.regions[0]]
        return [
            replace(own, attributes=np.resize(other.attributes, own.attributes.shape))
            for own, other in zip(self.regions, others, strict=True)
        ]

    def written(
        self, n: int, photos: int | None = None, swap: bool = False, **changes: Any
    ) -> list[list[str]]:
        """`n` captions of each of the first `photos` photos, with `changes` to the search."""
        search = self.config.search_for(NEUTRAL).changed(**changes)
        style, writer = self.config.style_index(NEUTRAL), GroundedWriter(self.validator.writer)

        def write() -> list[list[str]]:
            return [
                list(writer.write(regions, style, search, n, np.random.default_rng(index)))
                for index, regions in enumerate((self.swapped if swap else self.regions)[:photos])
            ]

        captions: list[list[str]] = self.remembered(NEUTRAL, [n, photos, swap, changes], write)
        return captions

    def captions(self, style: str, photos: int | None = None, **changes: Any) -> list[str]:
        return ["".join(texts) for texts in self.written(1, photos, **changes)]
