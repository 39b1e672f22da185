"""A trained model with all it needs to caption, stored as data that runs no code when loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from keras_stylecap.decoding.word_rules import WordRules, compile_rules
from keras_stylecap.errors import DataError
from keras_stylecap.files import write_whole
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.senti_attend import SentiAttend
from keras_stylecap.models.style_seqcvae import StyleSeqCVAE
from keras_stylecap.preset_config import (
    CONFIG_FILE,
    FORMAT_VERSION,
    VOCABULARY_FILE,
    PresetConfig,
    read_vocabulary,
)
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary

WEIGHTS_FILE = "weights.safetensors"
CARD_FILE = "README.md"
MODEL_CLASSES: dict[str, type[CaptionModel[Any]]] = {
    "SentiAttend": SentiAttend,
    "StyleSeqCVAE": StyleSeqCVAE,
}


@dataclass(frozen=True)
class Preset:
    config: PresetConfig
    vocabulary: Vocabulary
    model: CaptionModel[Any]

    @classmethod
    def load(cls, folder: Path) -> "Preset":
        config = PresetConfig.load(folder)
        vocabulary, model_class = read_vocabulary(folder), MODEL_CLASSES[config.model_class]
        try:
            model = model_class(len(vocabulary), len(config.styles), **config.model)
            stored = load_file(folder / WEIGHTS_FILE)
            weights = named_weights(model)
            if odd := set(stored) ^ set(weights):
                raise ValueError(f"config and weights disagree on {', '.join(sorted(odd))}")
            for name, weight in weights.items():
                if stored[name].shape != tuple(weight.shape):
                    raise ValueError(f"{name} does not fit the config and the vocabulary")
                weight.assign(stored[name].astype("float32"))
        except (OSError, SafetensorError, TypeError, ValueError) as error:
            raise DataError(f"The preset {folder} is damaged: {error}") from error
        return cls(config, vocabulary, model)

    def save(self, folder: Path, card: str) -> None:
        weights = {
            name: w.numpy().astype("float16") for name, w in named_weights(self.model).items()
        }
        write_whole(folder / WEIGHTS_FILE, save(weights))
        write_whole(
            folder / VOCABULARY_FILE, "".join(f"{w}\n" for w in self.vocabulary.words).encode()
        )
        write_whole(folder / CARD_FILE, card.encode())
        config = self.config.changed(format_version=FORMAT_VERSION)
        write_whole(folder / CONFIG_FILE, f"{config.model_dump_json(indent=2)}\n".encode())

    def rules(self, ban_list: BanList) -> WordRules:
        words = [
            words if self.config.search_for(style).enforce_style else StyleWords()
            for style, words in self.config.styles.items()
        ]
        return compile_rules(self.vocabulary, ban_list, words)


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """`layer/weight` for each weight. These names are part of the format."""
    owners = {id(weight): f"{layer.name}/" for layer in model.layers for weight in layer.weights}
    return {owners.get(id(weight), "") + weight.name: weight for weight in model.weights}
