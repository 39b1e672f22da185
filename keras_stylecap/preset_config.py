"""Finding a preset and reading its `config.json`, without importing TensorFlow."""

import json
import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt

from keras_stylecap.data.record import NEUTRAL
from keras_stylecap.decoding.search_settings import StyledSearch
from keras_stylecap.encoders.encoder_spec import EncoderSpec
from keras_stylecap.errors import DataError, UsageError
from keras_stylecap.files import numbered_lines, read_text
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.tokens import style_name
from keras_stylecap.text.vocabulary import Vocabulary

FORMAT_VERSION = 2  # Version 1 lacks only keys that have defaults.
CONFIG_FILE = "config.json"
VOCABULARY_FILE = "vocabulary.txt"
SHIPPED = Path(__file__).with_name("presets")


class PresetConfig(StyledSearch):
    """All that a preset holds besides its weights and words. `styles` is in the model's order."""

    format_version: int = FORMAT_VERSION
    model_class: Literal["SentiAttend", "StyleSeqCVAE"] = "SentiAttend"
    model: dict[str, Any]
    encoder: EncoderSpec
    grid_size: PositiveInt | None
    styles: dict[str, StyleWords] = Field(min_length=1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / CONFIG_FILE
        try:
            values = json.loads(read_text(path))
            version = values["format_version"]
            if version > FORMAT_VERSION:
                raise DataError(
                    f"{folder} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade keras_stylecap."
                )
            return cls.checked(values, "config")
        except (json.JSONDecodeError, KeyError, TypeError, UsageError) as error:
            raise DataError(f"{path} is damaged: {error!r}") from error

    @property
    def default_style(self) -> str:
        return NEUTRAL if NEUTRAL in self.styles else next(iter(self.styles))

    @property
    def has_latent(self) -> bool:
        return self.model_class == "StyleSeqCVAE"

    @property
    def neutral(self) -> int | None:
        return self.style_index(NEUTRAL) if NEUTRAL in self.styles else None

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
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG_FILE}"))
    if isinstance(name, str) and name in shipped:
        return SHIPPED / name
    folder = Path(name).expanduser()
    if not (folder / CONFIG_FILE).is_file():
        raise UsageError(
            f"{os.fspath(name)!r} is neither a preset ({', '.join(shipped)}) "
            f"nor a directory with a {CONFIG_FILE}."
        )
    return folder
