"""A trained model with all it needs to caption, stored as data that runs no code when loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.senti_attend import SentiAttend
from keras_stylecap.models.stored_weights import LOAD_ERRORS, load_weights, weights_as_bytes
from keras_stylecap.models.style_seqcvae import StyleSeqCVAE
from keras_stylecap.presets.config import (
    CONFIG_FILE,
    FORMAT_VERSION,
    VOCABULARY_FILE,
    WEIGHTS_FILE,
    PresetConfig,
    read_vocabulary,
)
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.feature_extractor import FeatureExtractor
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_finder import RegionFinder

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
    finder: RegionFinder | None = None

    @classmethod
    def load(cls, folder: Path) -> "Preset":
        config = PresetConfig.load(folder)
        vocabulary, model_class = read_vocabulary(folder), MODEL_CLASSES[config.model_class]
        try:
            model = model_class(len(vocabulary), len(config.styles), **config.model)
            load_weights(model, folder / WEIGHTS_FILE)
        except LOAD_ERRORS as error:
            raise DataError(f"The preset {folder} is damaged: {error}") from error
        return cls(
            config, vocabulary, model, RegionFinder.load(folder) if config.has_detector else None
        )

    def save(self, folder: Path, card: str) -> None:
        write_whole(folder / WEIGHTS_FILE, weights_as_bytes(self.model))
        write_whole(
            folder / VOCABULARY_FILE, "".join(f"{w}\n" for w in self.vocabulary.words).encode()
        )
        if self.finder:
            self.finder.save(folder)
        write_whole(folder / CARD_FILE, card.encode())
        config = self.config.changed(format_version=FORMAT_VERSION)
        write_whole(folder / CONFIG_FILE, f"{config.model_dump_json(indent=2)}\n".encode())

    def pipeline(self, ban_list: BanList, export_xla: bool | None = None) -> CaptionPipeline:
        """In Python only the search is compiled, since the encoder would take seconds to.

        Args:
            export_xla: For an export, whether both are compiled.
        """
        config = self.config
        spec = self.finder.config.encoder if self.finder else config.encoder
        encoder = ImageEncoder(spec, jit_compile=bool(export_xla)) if spec else None
        count = config.regions.count if config.regions else 0
        words = [
            words if config.search_for(style).enforce_style else StyleWords()
            for style, words in config.styles.items()
        ]
        return CaptionPipeline(
            FeatureExtractor(encoder, self.finder, config.grid_size, count),
            Decoder(self.model, config.neutral, jit_compile=export_xla is not False),
            self.vocabulary,
            compile_rules(self.vocabulary, ban_list, words),
            list(config.styles),
        )
