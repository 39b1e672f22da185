"""Photos in, objects and their attributes out."""

import os

import numpy as np

from keras_stylecap.core.results import Region
from keras_stylecap.core.runtime import check_not_forked
from keras_stylecap.models.detector.attribute_detector import AttributeDetector
from keras_stylecap.presets.config import find_detector
from keras_stylecap.vision.photos import Photo, read_photo
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.resizing import OVERSAMPLING


class Detector:
    """Finds objects with a trained `AttributeDetector`. Make one with `from_preset`.

    Example:
        >>> [best, *others] = Detector.from_preset().detect("dog.jpg")
        >>> best.label, best.attributes
    """

    def __init__(self, finder: RegionFinder) -> None:
        self._finder = finder

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = "style_seqcvae_grounded",
        *,
        score_threshold: float | None = None,
        attribute_threshold: float | None = None,
    ) -> "Detector":
        """Loads the detector of a preset, or of a detector's training run.

        Args:
            preset: The name or the directory.
            score_threshold: A region is an object above this score.
            attribute_threshold: A region has an attribute above this probability.
        """
        check_not_forked()
        thresholds = {
            "score_threshold": score_threshold,
            "attribute_threshold": attribute_threshold,
        }
        return cls(RegionFinder.load(find_detector(preset), **thresholds))

    @property
    def model(self) -> AttributeDetector:
        return self._finder.model

    def detect(self, photo: Photo) -> list[Region]:
        """The objects, best first, and then weaker guesses to make up the model's `min_regions`.

        Raises:
            PhotoError: The photo is unreadable.
        """
        check_not_forked()
        reading = read_photo(photo, least_side=OVERSAMPLING * self._finder.longest_side)
        named = self._finder.name(self._finder.resize(np.asarray(reading.image)))
        return self._finder.as_shown(named).described(*reading.size)
