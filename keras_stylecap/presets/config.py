"""Finding a preset and reading its `config.json`, without importing TensorFlow."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.core.settings import Settings
from keras_stylecap.generation.search_settings import StyledSearch, StyleOptions
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.styles import NEUTRAL, style_name
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.detector_config import CONFIG_FILE as DETECTOR_FILE
from keras_stylecap.vision.encoder_spec import SIGLIP2, EncoderSpec

FORMAT_VERSION = 4  # Earlier versions lack only keys that have defaults.
CONFIG_FILE = "config.json"
VOCABULARY_FILE = "vocabulary.txt"
WEIGHTS_FILE = "weights.safetensors"
PROBE_FILE = "details.safetensors"
COLLOCATIONS_FILE = "collocations.safetensors"
VOICE_FILE = "voice_{}.safetensors"  # From 1.
LINES_FILE = "lines.safetensors"
SHIPPED = Path(__file__).parent


class RegionSource(Settings):
    """The captioner attends to the best `count` regions, and not to the encoder's grid."""

    source: Literal["detector", "imported"]
    count: PositiveInt


class Voice(Settings):
    """Weights that fine-tuning added, which write `styles` and no others.

    Args:
        model: Its settings.
        num_styles: How many styles the preset had when it was trained.
        words: Those that it knows beyond the preset's vocabulary. An earlier voice's come first.
        own_words: Those that belong to its manner, and so need no evidence.
    """

    styles: tuple[str, ...] = Field(min_length=1)
    model: dict[str, Any]
    num_styles: PositiveInt
    words: tuple[str, ...] = ()
    own_words: tuple[str, ...] = ()


class PresetConfig(StyledSearch):
    """All that a preset holds besides its weights and words. `styles` is in the model's order."""

    format_version: int = FORMAT_VERSION
    model_class: Literal["SentiAttend", "StyleSeqCVAE"] = "SentiAttend"
    model: dict[str, Any]
    encoder: EncoderSpec | None
    grid_size: PositiveInt | None
    regions: RegionSource | None = None
    styles: dict[str, StyleWords] = Field(min_length=1)
    # Too rare for the model to learn, but known to `include` and `avoid`. It needs concepts.
    rare_words: tuple[str, ...] = ()
    confidence_weights: tuple[float, float, float, float] | None = None
    voices: tuple[Voice, ...] = ()
    added_styles: NonNegativeInt = 0  # The last of `styles`, which only the voices know.

    @model_validator(mode="after")
    def _sees_something(self) -> Self:
        if not (self.encoder or self.regions):
            raise ValueError("it has neither an encoder nor regions")
        if self.has_concepts and not (self.encoder and self.encoder.name == SIGLIP2):
            raise ValueError("concepts need SigLIP 2 as the encoder")
        if not {style for voice in self.voices for style in voice.styles} <= set(self.styles):
            raise ValueError("a voice has a style that the preset lacks")
        return self

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_stored(folder / CONFIG_FILE, FORMAT_VERSION)

    @property
    def default_style(self) -> str:
        return NEUTRAL if NEUTRAL in self.styles else next(iter(self.styles))

    @property
    def has_latent(self) -> bool:
        return self.model_class == "StyleSeqCVAE"

    @property
    def tells_styles_apart(self) -> bool:
        prior = self.model.get("prior", "sentiment")
        has_clusters = prior == "sentiment" or bool(self.model.get("style_axes"))
        return self.model.get("variant") != "attend" and has_clusters

    @property
    def taught_words(self) -> tuple[str, ...]:
        return max((voice.words for voice in self.voices), key=len, default=())

    @property
    def has_concepts(self) -> bool:
        return bool(self.model.get("concept_dim"))

    @property
    def has_lines(self) -> bool:
        return any(self.search_for(style).retrieve for style in self.styles)

    @property
    def has_detector(self) -> bool:
        return self.regions is not None and self.regions.source == "detector"

    @property
    def is_imported(self) -> bool:
        return self.regions is not None and self.regions.source == "imported"

    def check_reads_photos(self) -> None:
        if self.is_imported:
            raise UsageError(
                "This model was trained on imported bottom-up features, and lacks the network that "
                "made them, so it cannot read a photo. Give `Captioner.generate` the features from "
                "`read_bottom_up`, or train with `regions.detector`."
            )

    @property
    def neutral(self) -> int | None:
        return self.style_index(NEUTRAL) if NEUTRAL in self.styles else None

    def options_for(self, style: str, **changes: Any) -> StyleOptions:
        """How `style` is written, with those `changes` to its search that are not `None`."""
        index = self.style_index(style)
        search = self.search_for(style_name(style)).changed(**changes)
        if changes.get("grounding") not in (None, "none"):
            search = search.changed(retrieve=False)  # A stored line says no attribute.
        if search.strength < 1 and self.neutral is None:
            raise UsageError("strength blends a style with neutral, and this model has no neutral.")
        if search.strength == 0 and index != self.neutral:
            # With no strength, not even the style's clashes or search settings apply.
            return self.options_for(NEUTRAL, **changes)
        return StyleOptions(style=index, search=search)

    def style_index(self, style: str) -> int:
        if not isinstance(style, str) or style_name(style) not in self.styles:
            raise UsageError(f"Unknown style {style!r}. This model has: {', '.join(self.styles)}.")
        return list(self.styles).index(style_name(style))


def read_vocabulary(folder: Path) -> Vocabulary:
    words = [word for _, word in numbered_lines(folder / VOCABULARY_FILE)]
    try:
        return Vocabulary(words)
    except ValueError as error:
        raise DataError(f"The preset {folder} is damaged: {error}") from error


def find_preset(name: str | os.PathLike[str]) -> Path:
    """A shipped preset by its name, or else a directory."""
    return _find(name, CONFIG_FILE, "a preset")


def find_detector(name: str | os.PathLike[str]) -> Path:
    return _find(name, DETECTOR_FILE, "a preset with a detector")


def _find(name: str | os.PathLike[str], file: str, kind: str) -> Path:
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{file}"))
    if isinstance(name, str) and name in shipped:
        return SHIPPED / name
    folder = Path(name).expanduser()
    if not (folder / file).is_file():
        raise UsageError(
            f"{os.fspath(name)!r} is neither {kind} ({', '.join(shipped)}) "
            f"nor a directory with a {file}."
        )
    return folder
