"""A trained model with all it needs to caption, stored as data that runs no code when loaded."""

from dataclasses import dataclass
from pathlib import Path

import keras
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from keras_stylecap.data.record import NEUTRAL
from keras_stylecap.decoding.decoder import Decoder
from keras_stylecap.decoding.word_rules import compile_rules
from keras_stylecap.errors import DataError
from keras_stylecap.files import numbered_lines, write_whole
from keras_stylecap.models.senti_attend import SentiAttend
from keras_stylecap.preset_config import CONFIG_FILE, PresetConfig
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary

WEIGHTS_FILE = "weights.safetensors"
VOCABULARY_FILE = "vocabulary.txt"
CARD_FILE = "README.md"


@dataclass(frozen=True)
class Preset:
    config: PresetConfig
    vocabulary: Vocabulary
    model: SentiAttend

    @classmethod
    def load(cls, folder: Path) -> "Preset":
        config = PresetConfig.load(folder)
        words = [word for _, word in numbered_lines(folder / VOCABULARY_FILE)]
        try:
            vocabulary = Vocabulary(words)
            model = SentiAttend(len(vocabulary), len(config.styles), **config.model)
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
        write_whole(folder / CONFIG_FILE, f"{self.config.model_dump_json(indent=2)}\n".encode())

    def decoder(self, ban_list: BanList) -> Decoder:
        styles = self.config.styles
        words = [
            words if self.config.search_for(style).enforce_style else StyleWords()
            for style, words in styles.items()
        ]
        rules = compile_rules(self.vocabulary, ban_list, words)
        neutral = self.config.style_index(NEUTRAL) if NEUTRAL in styles else None
        return Decoder(self.model, rules, neutral=neutral)


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """`layer/weight` for each weight. These names are part of the format."""
    owners = {id(weight): f"{layer.name}/" for layer in model.layers for weight in layer.weights}
    return {owners.get(id(weight), "") + weight.name: weight for weight in model.weights}
