"""The YAML config of a detector's training run. docs/detector.md describes each key."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from keras_stylecap.core.settings import Settings
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.source import Source
from keras_stylecap.models.detector.detector_settings import DetectorSettings
from keras_stylecap.models.model_settings import Rate
from keras_stylecap.text.lexicon import Words
from keras_stylecap.training.config import FitSettings, MachineSettings
from keras_stylecap.vision.encoder_spec import EncoderSpec


class BoxDataSettings(Settings):
    train: tuple[BoxSource, ...] = Field(min_length=1)
    validation: tuple[BoxSource, ...] = Field(min_length=1)
    leave_out: tuple[Source, ...] = ()
    table: Path | None = None
    moods: Words = ()
    max_boxes: PositiveInt = 50
    min_box_side: Rate = 0.0
    flip: bool = True


class DetectorTrainingConfig(Settings):
    data: BoxDataSettings
    encoder: EncoderSpec = EncoderSpec()
    model: DetectorSettings = DetectorSettings()
    fit: FitSettings = FitSettings(epochs=10, batch_size=12)
    machine: MachineSettings = MachineSettings()

    @model_validator(mode="after")
    def _encoder_will_do(self) -> Self:
        if self.encoder.resize != "squash":
            raise ValueError("a detector needs the whole photo, so encoder.resize must be squash")
        if self.data.moods and not self.encoder.name.startswith("google/siglip2"):
            raise ValueError("data.moods needs SigLIP 2 as the encoder")
        return self
