"""A trained detector's `detector.json`, which is read without importing TensorFlow."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from keras_stylecap.core.settings import Settings
from keras_stylecap.models.detector.detector_settings import DetectorSettings
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.vision.encoder_spec import EncoderSpec

FORMAT_VERSION = 1
CONFIG_FILE = "detector.json"
WEIGHTS_FILE = "detector.safetensors"


class DetectorConfig(Settings):
    """All that a detector holds besides its weights. A ResNet detector has no `encoder`."""

    format_version: int = FORMAT_VERSION
    encoder: EncoderSpec | None
    model: DetectorSettings
    classes: tuple[str, ...] = Field(min_length=1)
    attributes: tuple[str, ...]
    model_labelled: tuple[str, ...] = ()
    table: AttributeTable

    @property
    def fits(self) -> np.ndarray:
        """[classes, attributes]: which may be said of which."""
        rows = [[self.table.fits(x, label) for x in self.attributes] for label in self.classes]
        return np.array(rows, bool)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_stored(folder / CONFIG_FILE, FORMAT_VERSION)
