"""The YAML configs of training runs. docs/training-reference.md and detector.md have each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from keras_stylecap.core.settings import Settings
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.cache_folder import DEFAULT_ROOT
from keras_stylecap.data.sentiment_augmentation import AugmentationSettings
from keras_stylecap.data.source import Source, StyleName
from keras_stylecap.generation.search_settings import StyledSearch
from keras_stylecap.models.detector.detector_settings import DetectorSettings
from keras_stylecap.models.model_settings import Rate
from keras_stylecap.text.lexicon import Words
from keras_stylecap.vision.encoder_spec import SIGLIP2, EncoderSpec


class DataSettings(Settings):
    train: tuple[Source, ...] = Field(min_length=1)
    validation: tuple[Source, ...] = ()
    leave_out: tuple[Source, ...] = ()
    min_word_count: PositiveInt = 5
    max_words: PositiveInt = 20
    marker_ratio: float | None = Field(None, gt=1)
    style_clashes: dict[StyleName, Words] = Field(default_factory=dict)
    style_shares: dict[StyleName, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)


class FitSettings(Settings):
    epochs: PositiveInt = 30
    steps: PositiveInt | None = None
    batch_size: PositiveInt = 180
    learning_rate: PositiveFloat = 1e-3
    optimizer: Literal["adamw", "sgd"] = "adamw"
    momentum: Rate = 0.9
    schedule: Literal["constant", "cosine", "linear", "steps"] = "constant"
    step_epochs: PositiveInt = 4
    warmup_share: Rate = 0.03
    weight_decay: NonNegativeFloat = 0.0
    decay_biases: bool = False
    clip_norm: PositiveFloat | None = None
    average_momentum: Rate | None = None
    seed: int = Field(0, ge=0, lt=2**31)

    def epochs_of(self, steps_per_epoch: int) -> int:
        """`steps`, where it is set, takes the place of `epochs`, and is rounded to whole ones."""
        return max(round(self.steps / steps_per_epoch), 1) if self.steps else self.epochs


class MachineSettings(Settings):
    """What may differ between the start of a run and its resumption."""

    feature_cache: Path = DEFAULT_ROOT
    memory_gb: NonNegativeFloat = 4.0
    jit_compile: bool | Literal["auto"] = "auto"
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    log_steps: PositiveInt = 50
    checkpoint_steps: PositiveInt = 1000


class RegionSettings(Settings):
    """Regions in place of the encoder's grid.

    Args:
        detector: A preset's name, or a detector's directory.
        imported: Or files of bottom-up features.
        count: The captioner attends to this many, the best.
        augment: Adds copies of the captions that say the detected attributes.
        glove: GloVe's text file, for the prior `sentiglove`.
    """

    detector: str | None = None
    imported: tuple[Path, ...] = ()
    count: PositiveInt = 100
    augment: bool = False
    glove: Path | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.detector) == bool(self.imported):
            raise ValueError("give either `detector` or `imported`")
        if self.augment and self.imported:
            raise ValueError("imported features have no attributes to `augment` with")
        return self


class ConceptSettings(Settings):
    """The data of a model with `concept_dim`.

    Args:
        cut_below: A detail whose chance is below this is cut from a training caption.
        unknown_names: The share of captions whose subject becomes a name of unknown words.
        text: Files of `id<TAB>caption`: neutral captions without their photos.
        text_share: Of the captions without photos, drawn afresh for each epoch.
        lines: A file of `name<TAB>style<TAB>line`, for the styles that `retrieve`.
        line_edits: A folder of changes to it, relative to the working directory.
    """

    cut_below: Rate = 0.2
    unknown_names: Rate = 0.05
    text: tuple[Path, ...] = ()
    text_share: float = Field(1, gt=0, le=1)
    lines: Path | None = None
    line_edits: Path | None = None


class RunConfig(Settings):
    """What the config of every model has."""

    encoder: EncoderSpec = EncoderSpec()
    fit: FitSettings = FitSettings()
    machine: MachineSettings = MachineSettings()


class TrainingConfig(RunConfig, StyledSearch):
    """A captioner's."""

    data: DataSettings
    start_from: str | None = None  # A preset or a checkpoint, whose weights start those they fit.
    grid_size: PositiveInt | None = None
    regions: RegionSettings | None = None
    augmentation: AugmentationSettings | None = None
    concepts: ConceptSettings | None = None
    model: dict[str, Any] = Field(default_factory=dict)  # Checked by the fit script's model.
    choose_by: Literal["cider", "meteor"] = "cider"

    @model_validator(mode="before")
    @classmethod
    def _concepts_follow_the_model(cls, values: Any) -> Any:
        model = values.get("model") if isinstance(values, dict) else None
        if isinstance(model, dict) and model.get("concept_dim") and not values.get("concepts"):
            return values | {"concepts": {}}
        return values

    @model_validator(mode="after")
    def _parts_go_together(self) -> Self:
        by_photo = self.augmentation and self.augmentation.rule == "photo"
        if by_photo and not self.encoder.name.startswith("google/siglip2"):
            raise ValueError(
                "augmentation.rule `photo` needs SigLIP 2 as the encoder; use `random`"
            )
        is_imported = self.regions and self.regions.imported
        if by_photo and is_imported:
            raise ValueError("augmentation.rule `photo` needs photos, not `imported`; use `random`")
        if self.regions and (self.grid_size or self.encoder != EncoderSpec()):
            raise ValueError("`regions` takes the place of `encoder` and `grid_size`")
        if self.concepts and not self.model.get("concept_dim"):
            raise ValueError("`concepts` needs `model.concept_dim`")
        if self.concepts and (is_imported or self.encoder.name != SIGLIP2):
            raise ValueError("`concepts` needs SigLIP 2 as the encoder")
        searches = [self.search, *map(self.search_for, self.style_search)]
        has_lines = self.concepts and (self.concepts.lines or self.concepts.line_edits)
        if any(search.retrieve for search in searches) and not has_lines:
            raise ValueError("`retrieve` needs `concepts.lines`")
        if any(search.evidence_weight for search in searches) and not self.concepts:
            raise ValueError("`evidence_weight` needs `concepts`")
        if self.search.grounding != "none" and not (self.regions and self.regions.detector):
            raise ValueError("search.grounding needs `regions.detector`")
        return self


class BoxDataSettings(Settings):
    train: tuple[BoxSource, ...] = Field(min_length=1)
    validation: tuple[BoxSource, ...] = ()
    leave_out: tuple[Source, ...] = ()
    table: Path | None = None
    moods: Words = ()
    max_boxes: PositiveInt = 50
    min_box_side: Rate = 0.0
    flip: bool = True


class DetectorTrainingConfig(RunConfig):
    data: BoxDataSettings
    model: DetectorSettings = DetectorSettings()
    fit: FitSettings = FitSettings(epochs=10, batch_size=12)

    @model_validator(mode="before")
    @classmethod
    def _starts_afresh(cls, values: Any) -> Any:
        if isinstance(values, dict) and "start_from" in values:
            raise ValueError("`start_from` is for captioners; a detector's heads start afresh")
        return values

    @model_validator(mode="after")
    def _encoder_is_suitable(self) -> Self:
        if self.encoder.resize != "squash":
            raise ValueError("a detector needs the whole photo, so encoder.resize must be squash")
        if self.model.open_vocabulary and (self.model.resnet or self.encoder.name != SIGLIP2):
            raise ValueError("model.open_vocabulary needs the grid of SigLIP 2")
        if self.data.moods and not self.encoder.name.startswith("google/siglip2"):
            raise ValueError("data.moods needs SigLIP 2 as the encoder")
        return self
