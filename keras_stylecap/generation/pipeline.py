"""The one route from a photo to its captions. It runs eagerly, or traced as a graph."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidate_search import voice_for
from keras_stylecap.generation.candidates import Candidates, select
from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.confidence import NO_CONFIDENCE, subject_signs
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraint_table import compile_constraints, is_kept
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.feasibility import fewest_words, why_infeasible
from keras_stylecap.generation.given_names import with_placeholders
from keras_stylecap.generation.grounding import AttributeGrounding
from keras_stylecap.generation.hashtags import hashtags
from keras_stylecap.generation.length_limit import length_limit
from keras_stylecap.generation.line_retriever import LineRetriever
from keras_stylecap.generation.safety_rules import SafetyRules
from keras_stylecap.generation.search_builder import Limits, SearchBuilder
from keras_stylecap.generation.search_settings import StyleOptions
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.sentence_writer import (
    SentenceWriter,
    Spellings,
    name_cases,
    name_starts,
)
from keras_stylecap.generation.subject_naming import Subject, SubjectNaming
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import WordRules, markers, usable_words
from keras_stylecap.graph_ops import (
    distinct,
    is_among,
    split_all,
    traced_in_graphs,
)
from keras_stylecap.text.vocabulary import PLACEHOLDERS, Vocabulary
from keras_stylecap.tracing import TracedWhenHot
from keras_stylecap.vision.feature_extractor import FeatureExtractor, PhotoFeatures

BLANK = ("a", "blank", "picture")
_BLANK_PHRASES = [" ".join(BLANK[i:j]) for i, j in combinations(range(len(BLANK) + 1), 2)]


class Captions(NamedTuple):
    """N captions of one photo in one style, best first."""

    tokens: Tensor  # [N, T]
    log_probs: Tensor  # [N], with the logits processors' penalties; 0 for a stored line
    scores: Tensor  # [N], by which they rank
    finished: Tensor  # [N], false where the length limit cut the caption
    retrieved: Tensor  # [N], true for a stored line
    texts: Tensor  # [N], in lower case and without punctuation
    sentences: Tensor  # [N]
    confidence: Tensor  # [N], or NO_CONFIDENCE


class _Asked(NamedTuple):
    """A caller's constraints as the search takes them, with placeholders and stand-ins."""

    constraints: Constraints | None = None
    spellings: Spellings | None = None
    subject: Subject | None = None


class CaptionPipeline:
    """Captions one photo in one style at a time, so that not even rounding depends on others.

    Args:
        extractor: Turns pixels or stored features into `PhotoFeatures`.
        decoder: The compiled search over the model.
        vocabulary: Every word that the decoder or a stored line can give.
        rules: The ban list, the styles' words and grammar.
        styles: Their names, in the model's order.
        lines: Offers stored lines.
        collocations: Which words go together.
        form_logits: Each of the decoder's models' prediction of capitals and marks.
        confidence_weights: From calibration.
        banned: The words banned anywhere. `rules` has only those of the vocabulary.
        own_words: For each of the decoder's voices, the words that need no evidence.

    Example:
        >>> features = pipeline.extractor(pipeline.extractor.resize(pixels))
        >>> pipeline(features, SelectedOptions([options]), n=3).sentences
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        decoder: Decoder,
        vocabulary: Vocabulary,
        rules: WordRules,
        styles: Sequence[str],
        lines: LineRetriever | None = None,
        collocations: Collocations | None = None,
        form_logits: Sequence[Callable[[Tensor], Tensor]] = (),
        confidence_weights: tuple[float, ...] | None = None,
        banned: Collection[str] = (),
        own_words: Sequence[Collection[str]] = (),
    ) -> None:
        self.extractor, self.decoder, self.styles = extractor, decoder, tuple(styles)
        self.vocabulary, self.lookup = vocabulary, TokenLookup(vocabulary)
        self.rules: WordRules = as_tensors(rules)
        self._compiled = traced_in_graphs(lambda c, x: compile_constraints(c, self.lookup, x))
        self._fewest_words = traced_in_graphs(fewest_words)
        self._best: Callable[..., Captions] = traced_in_graphs(self._best_described)
        self._in_style = TracedWhenHot(self._in_style_at)
        self._lines, self._confidence_weights = lines, confidence_weights
        self._never, self._banned = banned, tf.constant(sorted(banned), tf.string)
        self._may_say_blank = not any(word in banned for word in BLANK)
        self._is_placeholder = tf.constant(vocabulary.mask(PLACEHOLDERS))
        self._sentences = SentenceWriter(self.lookup, form_logits)
        self._safety = SafetyRules(vocabulary, styles)
        self._grounding = None
        if extractor.finder and extractor.finder.config.attributes:
            self._grounding = AttributeGrounding(extractor.finder.config, vocabulary, self.lookup)
        attributes = self._grounding.phrases if self._grounding else None
        self._search = SearchBuilder(
            decoder, vocabulary, extractor.table, collocations, attributes, own_words
        )

    def __call__(
        self,
        photo: PhotoFeatures,
        options: SelectedOptions,
        n: int = 1,
        seed: Tensor = "0",
        constraints: Constraints | None = None,
    ) -> Captions:
        """Up to `n` different captions.

        Args:
            seed: In digits, to be of any size.
            constraints: Some that `error` has found no fault with.
        """

        def written() -> Captions:
            asked = self._asked(photo, options, constraints)
            pool = self._candidates(photo, options, n, seed, asked)
            voice = voice_for(self.decoder, self.options_for(photo, options))
            penalty = options.number("overlap_penalty")
            return self._best(
                photo, pool, tf.constant(n), penalty, voice, asked.spellings, options.places
            )

        if constraints and constraints.subject is not None:
            return written()
        is_blank = photo.is_blank & self._may_say_blank
        is_blank &= options.setting(lambda s: s.max_words) >= len(BLANK)
        if constraints:
            is_blank &= (tf.size(constraints.include) == 0) & ~tf.reduce_any(
                is_among(constraints.avoid, tf.constant(_BLANK_PHRASES))
            )
            if constraints.max_chars is not None:
                is_blank &= constraints.max_chars > len(" ".join(BLANK))
        found: Captions = tf.cond(is_blank, lambda: self._blank(options.places), written)
        return found

    def each_style(
        self,
        photo: PhotoFeatures,
        styles: Sequence[StyleOptions],
        n: int,
        seed: str,
        constraints: Constraints | None,
    ) -> list[Captions]:
        """For callers in Python. A request that keeps coming gets one graph for its styles."""
        settings, text = (tuple(styles), n), tf.constant(seed)
        return [
            self._in_style(settings, photo, tf.constant(index), text, constraints)
            for index in range(len(styles))
        ]

    def _in_style_at(
        self,
        styles: Sequence[StyleOptions],
        n: int,
        photo: PhotoFeatures,
        index: Tensor,
        seed: Tensor,
        constraints: Constraints | None,
    ) -> Captions:
        known = tf.get_static_value(index)
        options = (
            SelectedOptions(styles, index) if known is None else SelectedOptions([styles[known]])
        )
        return self(photo, options, n, seed, constraints)

    def candidates(
        self, photo: PhotoFeatures, options: SelectedOptions, n: int = 1, seed: Tensor = "0"
    ) -> Candidates:
        """What the `n` captions are picked from."""
        return self._candidates(photo, options, n, seed, _Asked())

    def options_for(self, photo: PhotoFeatures, asked: SelectedOptions) -> SelectedOptions:
        """How the decoder writes of this photo."""
        options = asked.for_photo(photo.checksum)
        return self._safety.options(options, photo.scene) if photo.scene else options

    def subject_signs(self, photo: PhotoFeatures, tokens: Tensor) -> Tensor:
        """What `confidence` weighs, in a model with concepts."""
        assert photo.slots
        return subject_signs(photo.slots, tf.reduce_any(self._name_starts(photo, tokens), 1))

    def hashtags(self, photo: PhotoFeatures, avoid: Collection[str]) -> list[str]:
        """For callers in Python. They keep the bans that hold whatever the words around."""
        assert self.extractor.matcher
        assert photo.scene
        unsafe = self._safety.words_for(photo.scene)
        return hashtags(self.extractor.matcher, photo, {*avoid, *self._never, *unsafe})

    def texts(self, found: Candidates | Captions) -> list[str]:
        """For callers in Python."""
        texts = found.texts if isinstance(found, Captions) else self.lookup.texts(found.tokens)
        return [text.decode() for text in texts.numpy()]

    def error(self, constraints: Constraints, options: SelectedOptions) -> Tensor:
        """Why no caption can keep `constraints`, whatever the photo, or an empty string."""
        if self.extractor.table:
            constraints = self._with_placeholders(constraints)[0]

        def infeasible() -> Tensor:
            rules = self._rules_for(options)
            length = self._fewest_words(rules, self._table(constraints, rules))
            style, most = (
                tf.gather(self.styles, options.style),
                options.setting(lambda s: s.max_words),
            )
            return why_infeasible(constraints, self.lookup, rules, style, length, most)

        error = constraints.error(self.lookup)
        return tf.cond(error == "", infeasible, lambda: error)

    @cached_property
    def _naming(self) -> SubjectNaming:
        assert self.extractor.table
        with tf.init_scope():
            return SubjectNaming(self.extractor.table, self.vocabulary, self.lookup)

    def _with_placeholders(self, given: Constraints) -> tuple[Constraints, Tensor]:
        assert self.extractor.table
        known = self.lookup.tokens
        return with_placeholders(
            given, known, known[: self.extractor.table.own_words], self._banned
        )

    def _asked(
        self, photo: PhotoFeatures, options: SelectedOptions, given: Constraints | None
    ) -> _Asked:
        if given is None or not self.extractor.table:
            return _Asked(given)
        given, names = self._with_placeholders(given)
        # In Python it is known at once that there is no name.
        if tf.get_static_value(tf.reduce_all(names == "")):
            return _Asked(given)
        options = self.options_for(photo, options)
        wanted = self._wanted(given)
        is_open = usable_words(self._rules_for(options)) & ~self.lookup.matching(given.avoid)
        is_open &= ~self._banned_for(photo, options, wanted) & ~wanted
        given, subject = self._naming.plan(given, names, photo, is_open)
        names = tf.concat([subject.name[None], names[1:]], 0)
        return _Asked(given, Spellings(names, subject.is_proper), subject)

    def _candidates(
        self, photo: PhotoFeatures, options: SelectedOptions, n: int, seed: Tensor, asked: _Asked
    ) -> Candidates:
        text = tf.strings.join([seed, *map(tf.as_string, (options.style, photo.checksum))], " ")
        key = tf.strings.to_hash_bucket_fast(text, tf.int64.max)
        search = partial(self._searched, photo, self.options_for(photo, options), n, key, asked)
        if not (self._lines and photo.scene and any(x.search.retrieve for x in options.choices)):
            return search()
        retrieve = partial(self._retrieved, photo, options.for_photo(photo.checksum), key, asked)
        none = partial(Candidates.empty, options.places)
        lines = tf.cond(options.setting(lambda s: s.retrieve), retrieve, none)
        is_enough = tf.size(distinct(lines.keys)) >= n  # Two concepts may share a line.
        found: Candidates = tf.cond(is_enough, lambda: lines, lambda: lines.plus(search()))
        return found

    def _retrieved(
        self, photo: PhotoFeatures, options: SelectedOptions, key: Tensor, asked: _Asked
    ) -> Candidates:
        assert self._lines
        limits = self._limits(photo, options, asked)
        lines = self._lines(photo, options, limits.rules, limits.banned, limits.table, key)
        return self._as_asked(options, limits, asked, lines)

    def _limits(self, photo: PhotoFeatures, options: SelectedOptions, asked: _Asked) -> Limits:
        rules, given = self._rules_for(options), asked.constraints
        table, wanted, length = None, tf.zeros_like(self._is_placeholder), None
        if given is not None:
            table, wanted = self._table(given, rules), self._wanted(given)
            if given.max_chars is not None:
                names = asked.spellings.names if asked.spellings else None
                length = length_limit(given.max_chars, self.lookup.tokens, names, asked.subject)
        banned = self._banned_for(photo, options, wanted)
        return Limits(rules, table, banned, wanted, length, asked.subject)

    def _wanted(self, constraints: Constraints) -> Tensor:
        return is_among(split_all(constraints.include, "| "), self.lookup.tokens)

    def _banned_for(self, photo: PhotoFeatures, options: SelectedOptions, wanted: Tensor) -> Tensor:
        unsafe = self._safety.banned(options.style, photo.scene, wanted) if photo.scene else False
        return (self._is_placeholder & ~wanted) | unsafe

    def _searched(
        self, photo: PhotoFeatures, options: SelectedOptions, n: int, key: Tensor, asked: _Asked
    ) -> Candidates:
        limits = self._limits(photo, options, asked)
        built = self._search(photo, options, limits, key, n)
        forces_attributes = any(choice.search.grounding != "none" for choice in options.choices)
        given = asked.constraints or Constraints.of()
        # A name has no place for an attribute.
        if (
            not (self._grounding and photo.detections and forces_attributes)
            or given.subject is not None
        ):
            return self._as_asked(options, limits, asked, built.search(limits.table, n, 0)[0])
        table_of = partial(self._table, rules=limits.rules)

        def is_feasible(constraints: Constraints) -> Tensor:
            length = self._fewest_words(limits.rules, table_of(constraints))
            return length <= options.setting(lambda s: s.max_words)

        pool = self._grounding.candidates(
            built.search, photo.detections, given, table_of, is_feasible, built.doubtful
        )
        return self._as_asked(options, limits, asked, pool)

    def _as_asked(
        self,
        options: SelectedOptions,
        limits: Limits,
        asked: _Asked,
        pool: Candidates,
    ) -> Candidates:
        """With the caller's subject put in, and only the whole sentences that are short enough."""
        if asked.constraints is None:
            return pool
        pool = pool._replace(tokens=tf.ensure_shape(pool.tokens, [None, options.places]))
        if (subject := asked.subject) and limits.table:
            keeps = markers(limits.rules) | limits.wanted | self._search.own_words(options)
            put_in = partial(self._naming.put_in, pool, subject, keeps)
            pool = tf.cond(tf.size(subject.stand_ins) > 0, put_in, partial(Candidates._make, pool))
            pool = pool.only(is_kept(limits.table, pool.tokens))
        if limits.length:
            voice = voice_for(self.decoder, options)
            _, sentences = self._sentences(pool, 0, voice, asked.spellings)
            chars = tf.strings.length(sentences, unit="UTF8_CHAR")
            pool = pool.only(pool.finished & (chars <= asked.constraints.max_chars))
        return pool

    def _table(self, constraints: Constraints, rules: WordRules) -> ConstraintProcessor:
        table: ConstraintProcessor = self._compiled(Constraints(*constraints[:3]), rules)
        return table

    def _best_described(
        self,
        photo: PhotoFeatures,
        pool: Candidates,
        n: Tensor,
        overlap_penalty: Tensor,
        voice: Tensor,
        spellings: Spellings | None,
        places: int,
    ) -> Captions:
        pool = pool._replace(tokens=tf.ensure_shape(pool.tokens, [None, places]))
        best, scores = select(pool, n, overlap_penalty)
        best = best._replace(scores=scores)
        cases, in_name, confidence = 0, False, tf.zeros_like(scores) + NO_CONFIDENCE
        if self.extractor.table and photo.slots:
            own_cases = tf.gather(self.extractor.table.cases, photo.slots.rows)
            starts = self._name_starts(photo, best.tokens)
            goes_on = tf.sign(tf.pad(photo.inputs["concept_words"][:, 0, 1:], [[0, 0], [0, 1]]))
            cases, in_name = name_cases(starts, own_cases), name_cases(starts, goes_on) > 0
            if weights := self._confidence_weights:
                signs = self.subject_signs(photo, best.tokens)
                confidence = tf.sigmoid(tf.linalg.matvec(signs, weights))
                if spellings:  # The caller vouches for a subject.
                    confidence = tf.where(spellings.names[0] == "", confidence, 1.0)
        texts, sentences = self._sentences(best, cases, voice, spellings, in_name)
        return Captions._make([*best[:4], best.retrieved, texts, sentences, confidence])

    def _name_starts(self, photo: PhotoFeatures, tokens: Tensor) -> Tensor:
        return name_starts(tokens, photo.inputs["concept_words"])

    def _blank(self, places: int) -> Captions:
        """A model would describe whatever an empty picture is nearest to."""
        text, sure = " ".join(BLANK), 1.0 if self._confidence_weights else NO_CONFIDENCE
        values = ([0] * places, 0.0, 0.0, True, False, text, f"{text.capitalize()}.", sure)
        return Captions._make(tf.constant([value]) for value in values)

    def _rules_for(self, options: SelectedOptions) -> WordRules:
        strength = options.number("strength")
        return self.rules._replace(style=options.style[None], strength=strength[None])
