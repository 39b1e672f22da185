"""From a config's files to what a captioner is trained and validated on."""

import logging
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.data.attribute_captions import with_attributes
from keras_stylecap.data.batches import WITHOUT_PHOTO, CaptionBatches, Example
from keras_stylecap.data.borrowed_adjectives import with_borrowed_adjectives
from keras_stylecap.data.caption_filter import are_allowed
from keras_stylecap.data.record import Record, photo_id
from keras_stylecap.data.sentiment_augmentation import augment
from keras_stylecap.data.source import Source, photo_ids
from keras_stylecap.text.lexicon import Lexicon, StyleWords
from keras_stylecap.text.markers import find_markers, natural_bias
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.training.concept_corpus import ConceptCorpus
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.photo_source import PhotoSource

logger = logging.getLogger(__name__)


def read_all(sources: Iterable[Source], root: Path) -> list[Record]:
    return [record for source in sources for record in source.read(root)]


class Corpus:
    """Reads the captions, encodes the photos that are not yet cached, and augments."""

    def __init__(self, config: TrainingConfig, root: Path) -> None:
        self.config = config
        train, validation = (read_all(s, root) for s in (config.data.train, config.data.validation))
        named = {record.style for record in (*train, *validation)}
        held_out = photo_ids(config.data.leave_out, root)
        train = [record for record in train if photo_id(record.photo.name) not in held_out]
        if config.concepts:
            train = list(compress(train, are_allowed([record.text for record in train])))
        settings = config.augmentation
        lexicon = Lexicon.load(settings.lexicon and root / settings.lexicon) if settings else None
        # Styles are checked before the photos, whose encoding can take hours.
        known = {record.style for record in train} | set(lexicon.styles if lexicon else ())
        named |= {*config.data.style_shares, *config.data.style_clashes, *config.style_search}
        if train:
            _check_styles(named, known)

        self.source = PhotoSource(config, [*train, *validation], root)
        self.encoder, self.entries = self.source.encoder, self.source.entries
        self.written = self._usable(train, "training")
        self.validation = self._usable(validation, "validation") if validation else []
        self._warn_of_overlap()

        self.augmented: list[Record] = []
        if settings and lexicon:
            encoder = self.encoder or config.encoder
            pooled = self.source.pooled if settings.rule == "photo" else {}
            self.augmented = augment(
                self.written, pooled, lexicon, settings, encoder, root, config.fit.seed
            )
        if config.concepts and lexicon:
            self.augmented = self._thinned_and_borrowed(lexicon)
        if config.regions and config.regions.augment and self.source.finder:
            detector = self.source.finder.config
            plain = [record for record in self.written if record.style == NEUTRAL] or self.written
            self.augmented += with_attributes(plain, self.entries, detector, config.fit.seed)
        self.train = [*self.written, *self.augmented]
        self.styles = {
            style: self._style_words(style, lexicon).without(
                config.data.style_clashes.get(style, ())
            )
            for style in dict.fromkeys(record.style for record in self.train)
        }
        if lexicon and (lacking := [x for x in lexicon.styles if x not in self.styles]):
            raise UsageError(
                f"`augmentation` made no {' and no '.join(lacking)} caption, since no pair of the "
                "lexicon fits one. Add `augmentation.pair_sources` or more captions, or name an "
                "`augmentation.lexicon` without that style."
            )
        _check_styles(named, set(self.styles))
        self.style_index = {style: index for index, style in enumerate(self.styles)}
        self.vocabulary = self._vocabulary()
        self.photo_inputs = self.source.inputs()
        self.feature_dim = self.photo_inputs.shapes["regions"][-1]
        self.concepts = None
        if config.concepts:
            self.concepts = ConceptCorpus(
                config, root, self.written, self.source, self.vocabulary, self.styles
            )

    def training_batches(self) -> CaptionBatches:
        shares = {i: self.config.data.style_shares.get(s, 1) for s, i in self.style_index.items()}
        examples = self._examples(self.train)
        if self.concepts:
            examples += self.concepts.text_examples()
            shares |= {i + WITHOUT_PHOTO: self.concepts.settings.text_share for i in shares}
        return self._batches(examples, shares)

    def validation_batches(self) -> CaptionBatches:
        """One caption for each photo and style, which is enough for a loss curve."""
        records = {(record.photo, record.style): record for record in self.validation}
        return self._batches(self._examples(records.values()), {})

    def rare_words(self) -> tuple[str, ...]:
        """Those used more than once, and yet too seldom for the vocabulary."""
        used = Vocabulary.from_captions((tokenize(record.text) for record in self.written), 2)
        return tuple(sorted(set(used.words) - set(self.vocabulary.words)))

    def _examples(self, records: Iterable[Record]) -> list[Example]:
        if self.concepts:
            return list(self.concepts.examples(records))
        # A long caption loses its end token too, or the model would learn to stop mid-sentence.
        return [
            Example(
                self.entries[record.photo],
                self.style_index[record.style],
                self.vocabulary.encode(tokenize(record.text))[: self.config.data.max_words + 2],
            )
            for record in records
        ]

    def _batches(self, examples: list[Example], shares: dict[int, float]) -> CaptionBatches:
        fit, table = self.config.fit, self.concepts.table if self.concepts else None
        return CaptionBatches(examples, self.photo_inputs, fit.batch_size, shares, fit.seed, table)

    def _usable(self, records: Sequence[Record], role: str) -> list[Record]:
        kept = [r for r in records if r.photo in self.entries and tokenize(r.text)]
        if not kept:
            raise DataError(f"No {role} caption has both words and a readable photo.")
        if lost := len(records) - len(kept):
            logger.warning(
                "%d %s captions left out: no words, or no readable photo or imported row.",
                lost,
                role,
            )
        return kept

    def _warn_of_overlap(self) -> None:
        trained = {self.entries[record.photo] for record in self.written}
        if shared := trained & {self.entries[record.photo] for record in self.validation}:
            logger.warning("%d validation photos are also training photos.", len(shared))

    def _style_words(self, style: str, lexicon: Lexicon | None) -> StyleWords:
        styled, neutral = (
            [tokenize(r.text) for r in self.train if r.style == name] for name in (style, NEUTRAL)
        )
        augmentation, ratio = self.config.augmentation, self.config.data.marker_ratio
        if augmentation and lexicon and style in lexicon.styles:
            words = lexicon.style_words(style)
            found = self._written_markers(style)
            return words.changed(
                markers=tuple(dict.fromkeys([*words.markers, *found])),
                clashes=tuple(word for word in words.clashes if word not in found),
                bias=natural_bias(words.markers, styled, neutral, augmentation.rebalance),
            )
        return StyleWords(markers=find_markers(styled, neutral, ratio) if ratio else ())

    def _written_markers(self, style: str) -> tuple[str, ...]:
        """With concepts, written captions add their own markers to a lexicon's."""
        if not (self.config.concepts and self.config.data.marker_ratio):
            return ()
        # Against the same photos' neutral captions, or their subjects would be markers too.
        photos = {record.photo for record in self.written if record.style == style}
        styled, neutral = (
            [tokenize(r.text) for r in self.written if r.style == name and r.photo in photos]
            for name in (style, NEUTRAL)
        )
        return find_markers(styled, neutral, self.config.data.marker_ratio)

    def _thinned_and_borrowed(self, lexicon: Lexicon) -> list[Record]:
        """A photo with a written caption in a style lends its adjective. Others get one copy."""
        has_own = {(record.photo, record.style) for record in self.written}
        copies = {(record.photo, record.style): record for record in self.augmented}
        markers = {style: set(self._written_markers(style)) for style in lexicon.styles}
        borrowed = with_borrowed_adjectives(self.written, markers)
        return [*(record for key, record in copies.items() if key not in has_own), *borrowed]

    def _vocabulary(self) -> Vocabulary:
        """Counts only what people wrote: augmented copies would triple every typo."""
        written = [tokenize(record.text) for record in self.written]
        common = Vocabulary.from_captions(written, self.config.data.min_word_count).words
        if not common:
            raise DataError("No word is frequent enough. Lower `data.min_word_count`.")
        used = {word for record in self.augmented for word in tokenize(record.text)}
        added = {"a", "an"}.union(*(style.markers for style in self.styles.values()))
        if self.source.finder:
            detector = self.source.finder.config
            sayings = (words for a in detector.attributes for words in detector.table.words_for(a))
            added = added.union(*sayings)
        return Vocabulary([*common, *sorted((used & added) - set(common))])


def _check_styles(named: set[str], known: set[str]) -> None:
    if unknown := named - known:
        raise UsageError(
            f"No training caption has the style {', '.join(sorted(unknown))}. "
            f"The styles are: {', '.join(sorted(known))}."
        )
