"""The YAML config of a training run. docs/training.md describes each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from keras_stylecap.data.sentiment_augmentation import AugmentationSettings
from keras_stylecap.data.source import Source, StyleName
from keras_stylecap.decoding.search_settings import StyledSearch
from keras_stylecap.encoders.encoder_spec import EncoderSpec
from keras_stylecap.models.model_settings import Rate
from keras_stylecap.settings import Settings
from keras_stylecap.text.lexicon import Words


class DataSettings(Settings):
    train: tuple[Source, ...] = Field(min_length=1)
    validation: tuple[Source, ...] = Field(min_length=1)
    min_word_count: PositiveInt = 5
    max_words: PositiveInt = 20
    marker_ratio: float | None = Field(None, gt=1)
    style_clashes: dict[StyleName, Words] = Field(default_factory=dict)
    style_shares: dict[StyleName, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)


class FitSettings(Settings):
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 180
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["constant", "cosine"] = "constant"
    warmup_share: Rate = 0.03
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    average_momentum: Rate | None = None
    seed: int = Field(0, ge=0, lt=2**31)


class MachineSettings(Settings):
    """What may differ between the start of a run and its resumption."""

    feature_cache: Path = Path("~/.cache/keras_stylecap/features")
    memory_gb: NonNegativeFloat = 4.0
    jit_compile: bool | Literal["auto"] = "auto"


class TrainingConfig(StyledSearch):
    data: DataSettings
    encoder: EncoderSpec = EncoderSpec()
    grid_size: PositiveInt | None = None
    augmentation: AugmentationSettings | None = None
    model: dict[str, Any] = Field(default_factory=dict)  # Checked by the fit script's model.
    fit: FitSettings = FitSettings()
    machine: MachineSettings = MachineSettings()

    @model_validator(mode="after")
    def _photo_rule_has_a_text_tower(self) -> Self:
        by_photo = self.augmentation and self.augmentation.rule == "photo"
        if by_photo and not self.encoder.name.startswith("google/siglip2"):
            raise ValueError(
                "augmentation.rule `photo` needs SigLIP 2 as the encoder; use `random`"
            )
        return self
