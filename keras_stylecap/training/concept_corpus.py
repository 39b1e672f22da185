"""What a corpus adds for a model that reads concepts: the probe, the slots and the cut captions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.batches import Example
from keras_stylecap.data.caption_filter import are_allowed
from keras_stylecap.data.concept_examples import ConceptExamples, as_caption, slots_of_each
from keras_stylecap.data.detail_cutting import cut_details
from keras_stylecap.data.line_files import read_lines
from keras_stylecap.data.readers import read_flickr
from keras_stylecap.data.record import Record
from keras_stylecap.data.text_slots import text_slots
from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.stored_lines import stored_lines
from keras_stylecap.text.claims import claims
from keras_stylecap.text.concepts import load_details
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.sentences import COMMA_ONLY
from keras_stylecap.text.styles import LITERAL_STYLES, NEUTRAL
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import UNKNOWN, Vocabulary
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.detail_probe_fitting import fit_detail_probe
from keras_stylecap.training.photo_source import PhotoSource
from keras_stylecap.vision.concept_table import ConceptTable
from keras_stylecap.vision.shipped_vectors import concept_matcher


class ConceptCorpus:
    """`written` are the training captions, before augmentation."""

    def __init__(
        self,
        config: TrainingConfig,
        root: Path,
        written: Sequence[Record],
        source: PhotoSource,
        vocabulary: Vocabulary,
        styles: Mapping[str, StyleWords],
    ) -> None:
        matcher = concept_matcher(config.encoder)
        assert config.concepts
        assert matcher
        self.settings, self.root, self.styles = config.concepts, root, styles
        self.entries, pooled = source.entries, source.pooled
        self.vocabulary, self.seed = vocabulary, config.fit.seed
        self.marks = config.model.get("marks", COMMA_ONLY)
        trained = {record.photo: pooled[record.photo] for record in written}
        self.probe, held_out = fit_detail_probe(written, trained, vocabulary, matcher)
        self._modifiers, self._columns = set(self.probe.modifiers), self.probe.columns
        self._droppable = self._modifiers.union(*load_details()["counts"])
        self.table = ConceptTable(matcher, self.probe, vocabulary)
        # A training photo's own labels would make the probe surer than it is of a new photo.
        vectors = np.stack([*pooled.values()])
        self._details = dict(zip(pooled, np.asarray(self.probe(vectors)), strict=True))
        self._details |= zip(trained, held_out, strict=True)
        slots = slots_of_each(self.table, matcher(vectors)[0], np.stack([*self._details.values()]))
        self._slots = dict(zip(pooled, slots, strict=True))
        self._example = ConceptExamples(
            self.table, vocabulary, config.data.max_words, self.settings.unknown_names, self.seed
        )
        self._texts = [r.text for x in self.settings.text for r in read_flickr(root / x, Path())]
        given, edits = self.settings.lines, self.settings.line_edits
        self.lines = None
        if given or edits:
            self.lines = stored_lines(read_lines(given and root / given, edits))

    def examples(self, records: Iterable[Record]) -> Iterator[Example]:
        index = {style: i for i, style in enumerate(self.styles)}
        markers = {style: set(words.markers) for style, words in self.styles.items()}
        by_photo: dict[Path, list[Record]] = {}
        for record in records:
            by_photo.setdefault(record.photo, []).append(record)
        for photo, own in by_photo.items():
            slots, chances_of = self._slots[photo], self._claim_chances(photo)
            for record in own:
                caption, wanted = as_caption(record.text, self.marks), markers[record.style]
                words = [word for word, _ in caption]
                chances = chances_of(words, record.style)
                unsure = [chance < self.settings.cut_below for chance in chances]
                caption = cut_details(caption, unsure, self._droppable)
                left = [word for word, _ in caption]
                if wanted.isdisjoint(words) or not wanted.isdisjoint(left):
                    certainty = float(min(chances_of(left, record.style)))
                    yield self._example(
                        self.entries[photo], index[record.style], caption, slots, certainty
                    )

    def _claim_chances(self, photo: Path) -> Callable[[list[str], str], list[float]]:
        """Gives the chance of each word's claim, in a caption of `photo` in a style."""
        known, details = self.table.vocabulary, self._details[photo]
        probed = np.asarray(self.table.probed_chances(details, len(known)))
        named = np.asarray(self.table.named_chances(self._slots[photo], len(known)))

        def chance(word: str, token: int, claim: str, style: str) -> float:
            if style not in LITERAL_STYLES and word not in self._modifiers:
                return 1.0  # The nouns of a joke are figures of speech.
            if claim == word:
                return 0.0 if token == UNKNOWN else max(probed[token], named[token])
            return max(details[self._columns[claim]] if claim in self._columns else 0, named[token])

        def chances(words: list[str], style: str) -> list[float]:
            rows = zip(
                words, known.encode(words)[1:-1], claims(words, self._modifiers), strict=True
            )
            return [chance(*row, style) for row in rows]

        return chances

    def collocations(self, records: Iterable[Record]) -> Collocations:
        """Of whole captions, since cutting can leave words side by side that never were."""
        texts = [*(record.text for record in records), *self._texts]
        return Collocations.of(map(tokenize, texts), self.vocabulary)

    def text_examples(self) -> list[Example]:
        """Of the captions without photos that pass the filter and have no unknown word."""
        texts = self._texts
        if texts and NEUTRAL not in self.styles:
            raise UsageError("`concepts.text` is neutral, and no training caption has that style.")
        known = self.table.vocabulary
        texts = [
            x
            for x in compress(texts, are_allowed(texts))
            if UNKNOWN not in known.encode(tokenize(x))
        ]
        slots = text_slots(self.table, [tokenize(text) for text in texts], self.seed)
        return [
            self._example(
                None, list(self.styles).index(NEUTRAL), as_caption(text, self.marks), *own
            )
            for text, own in zip(texts, slots, strict=True)
        ]
