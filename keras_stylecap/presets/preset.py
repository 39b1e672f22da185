"""A trained model with all it needs to caption, stored as data that runs no code when loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.copying import CopyingModel, WidenedModel
from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.line_retriever import LineRetriever
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.stored_lines import StoredLines, lines_for_any_subject
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.senti_attend import SentiAttend
from keras_stylecap.models.stored_weights import LOAD_ERRORS, load_weights, weights_as_bytes
from keras_stylecap.models.style_seqcvae import StyleSeqCVAE
from keras_stylecap.presets.config import (
    COLLOCATIONS_FILE,
    CONFIG_FILE,
    FORMAT_VERSION,
    LINES_FILE,
    PROBE_FILE,
    VOCABULARY_FILE,
    VOICE_FILE,
    WEIGHTS_FILE,
    PresetConfig,
    read_vocabulary,
)
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import PLACEHOLDERS, Vocabulary
from keras_stylecap.vision.concept_table import ConceptTable
from keras_stylecap.vision.detail_probe import DetailProbe
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.feature_extractor import FeatureExtractor
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.precision import Precision
from keras_stylecap.vision.region_finder import RegionFinder
from keras_stylecap.vision.shipped_vectors import concept_matcher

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
    probe: DetailProbe | None = None  # Of a model that reads concepts.
    lines: StoredLines | None = None
    collocations: Collocations | None = None
    voices: tuple[CaptionModel[Any], ...] = ()  # In the order of the config's.

    @classmethod
    def load(cls, folder: Path) -> "Preset":
        config = PresetConfig.load(folder)
        vocabulary, model_class = read_vocabulary(folder), MODEL_CLASSES[config.model_class]
        try:
            styles = len(config.styles) - config.added_styles
            model = model_class(len(vocabulary), styles, **config.model)
            load_weights(model, folder / WEIGHTS_FILE)
            voices = tuple(
                model_class(len(vocabulary) + len(x.words), x.num_styles, **x.model)
                for x in config.voices
            )
            for number, voice in enumerate(voices, start=1):
                load_weights(voice, folder / VOICE_FILE.format(number))
            probe = DetailProbe.load(folder / PROBE_FILE) if config.has_concepts else None
            collocations = (
                Collocations.load(folder / COLLOCATIONS_FILE) if config.has_concepts else None
            )
            lines = StoredLines.load(folder / LINES_FILE) if config.has_lines else None
        except (*LOAD_ERRORS, KeyError) as error:
            raise DataError(f"The preset {folder} is damaged: {error}") from error
        finder = RegionFinder.load(folder) if config.has_detector else None
        return cls(config, vocabulary, model, finder, probe, lines, collocations, voices)

    def save(self, folder: Path, card: str) -> None:
        write_whole(folder / WEIGHTS_FILE, weights_as_bytes(self.model))
        write_whole(
            folder / VOCABULARY_FILE, "".join(f"{w}\n" for w in self.vocabulary.words).encode()
        )
        for number, voice in enumerate(self.voices, start=1):
            write_whole(folder / VOICE_FILE.format(number), weights_as_bytes(voice))
        parts = {
            PROBE_FILE: self.probe,
            LINES_FILE: self.lines,
            COLLOCATIONS_FILE: self.collocations,
        }
        for name, part in parts.items():
            if part:
                write_whole(folder / name, part.as_bytes())
        if self.finder:
            self.finder.save(folder)
        write_whole(folder / CARD_FILE, card.encode())
        config = self.config.changed(format_version=FORMAT_VERSION)
        write_whole(folder / CONFIG_FILE, f"{config.model_dump_json(indent=2)}\n".encode())

    def files(self) -> dict[str, bytes]:
        with TemporaryDirectory() as folder:
            self.save(Path(folder), card="")
            return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Preset":
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            return cls.load(Path(folder))

    def pipeline(
        self,
        ban_list: BanList,
        export_xla: bool | None = None,
        precision: Precision = "float32",
        fast: bool = False,
    ) -> CaptionPipeline:
        """In Python only the search is compiled, since the encoder would take seconds to.

        Args:
            export_xla: For an export, whether both are compiled.
            precision: The encoder's, as `fast` is.
        """
        config, spec = self.config, self.encoder
        encoder = ImageEncoder(spec, bool(export_xla), precision, fast) if spec else None
        count = config.regions.count if config.regions else 0
        words = [
            words if config.search_for(style).enforce_style else StyleWords()
            for style, words in config.styles.items()
        ]
        matcher, table = concept_matcher(spec), self.concept_table
        vocabulary, lines = self.vocabulary.extended(config.taught_words), None
        if matcher and table:
            stored = self.lines and self.lines.plus(lines_for_any_subject())
            vocabulary = table.vocabulary.extended(
                [*config.rare_words, *(stored.words[1:] if stored else ()), "the", *PLACEHOLDERS]
            )
            lines = stored and LineRetriever(stored, matcher, vocabulary, list(config.styles))
        widened = CopyingModel if table else WidenedModel
        model, *voices = (widened(x, len(vocabulary)) for x in self.models)
        taught = [[*map(config.style_index, voice.styles)] for voice in config.voices]
        compiles = export_xla is not False
        return CaptionPipeline(
            FeatureExtractor(encoder, self.finder, config.grid_size, count, matcher, table),
            Decoder(model, config.neutral, compiles, [*zip(voices, taught, strict=True)]),
            vocabulary,
            compile_rules(vocabulary, ban_list, words),
            list(config.styles),
            lines or None,
            self.collocations,
            [x.form_logits for x in self.models] if table else (),
            config.confidence_weights,
            ban_list.anywhere,
            [voice.own_words for voice in config.voices],
        )

    @property
    def encoder(self) -> EncoderSpec | None:
        return self.finder.config.encoder if self.finder else self.config.encoder

    @property
    def models(self) -> tuple[CaptionModel[Any], ...]:
        return (self.model, *self.voices)

    @cached_property
    def concept_table(self) -> ConceptTable | None:
        matcher = concept_matcher(self.config.encoder)
        if not (matcher and self.probe):
            return None
        return ConceptTable(matcher, self.probe, self.vocabulary, self.config.taught_words)
