"""The one route from a photo to its captions. Python runs it eagerly, and an export traces it."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidate_search import CandidateSearch
from keras_stylecap.generation.candidates import Candidates, select
from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.confidence import NO_CONFIDENCE, subject_signs
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraint_table import (
    blocked_phrases,
    compile_constraints,
    follows_rules,
    words_to_go,
)
from keras_stylecap.generation.constraints import Constraints, quoted
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.evidence import Evidence
from keras_stylecap.generation.feasibility import fewest_words
from keras_stylecap.generation.grounding import AttributeGrounding
from keras_stylecap.generation.line_retriever import LineRetriever
from keras_stylecap.generation.logits_processor import IMPOSSIBLE, LogitsProcessor, is_possible
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.repetition_penalty import RepetitionPenalty
from keras_stylecap.generation.safety_rules import SafetyRules
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.sentence_writer import SentenceWriter, name_cases, name_starts
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_costs import WordCosts
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.graph_ops import (
    distinct,
    first_error,
    is_among,
    split_all,
    traced_for_any_size,
    traced_in_graphs,
)
from keras_stylecap.text import english
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, Vocabulary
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
        form_logits: The model's prediction of capitals and commas.
        confidence_weights: From calibration.
        banned: The words banned anywhere. `rules` has only those of the vocabulary.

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
        form_logits: Callable[[Tensor], Tensor] | None = None,
        confidence_weights: tuple[float, ...] | None = None,
        banned: Collection[str] = (),
    ) -> None:
        self.extractor, self.decoder, self.styles = extractor, decoder, tuple(styles)
        self.vocabulary, self.lookup = vocabulary, TokenLookup(vocabulary)
        self.rules: WordRules = as_tensors(rules)
        self._repetition: RepetitionPenalty = as_tensors(RepetitionPenalty.of(vocabulary))
        self._can_end = tf.constant(~vocabulary.mask({*SPECIAL_TOKENS, *english.DANGLING}))
        self._table = traced_in_graphs(lambda c, rules: compile_constraints(c, self.lookup, rules))
        self._fewest_words = traced_in_graphs(fewest_words)
        self._best: Callable[..., Captions] = traced_for_any_size(self._best_described)
        self._lines, self._confidence_weights = lines, confidence_weights
        self._may_say_blank = not any(word in banned for word in BLANK)
        self._sentences = SentenceWriter(self.lookup, form_logits)
        self._safety = SafetyRules(vocabulary, styles)
        self._evidence = Evidence(extractor.table, vocabulary) if extractor.table else None
        self._collocations = as_tensors(collocations and collocations.costs(vocabulary))
        self._grounding = None
        if extractor.finder and extractor.finder.config.attributes:
            self._grounding = AttributeGrounding(extractor.finder.config, vocabulary, self.lookup)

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
            pool = self.candidates(photo, options, n, seed, constraints)
            penalty = options.number("overlap_penalty")
            return self._best(photo, pool, tf.constant(n), penalty, options.places)

        is_blank = photo.is_blank & self._may_say_blank
        is_blank &= options.setting(lambda s: s.max_words) >= len(BLANK)
        if constraints:
            is_blank &= (tf.size(constraints.include) == 0) & ~tf.reduce_any(
                is_among(constraints.avoid, tf.constant(_BLANK_PHRASES))
            )
        found: Captions = tf.cond(is_blank, lambda: self._blank(options.places), written)
        return found

    def candidates(
        self,
        photo: PhotoFeatures,
        options: SelectedOptions,
        n: int = 1,
        seed: Tensor = "0",
        constraints: Constraints | None = None,
    ) -> Candidates:
        """What the `n` captions are picked from."""
        text = tf.strings.join([seed, *map(tf.as_string, (options.style, photo.checksum))], " ")
        key = tf.strings.to_hash_bucket_fast(text, tf.int64.max)
        search = partial(
            self._searched, photo, self.options_for(photo, options), n, key, constraints
        )
        if not (self._lines and photo.scene and any(x.search.retrieve for x in options.choices)):
            return search()
        options = options.for_photo(photo.checksum)
        rules = self._rules_for(options)
        table = None if constraints is None else self._table(constraints, rules)
        banned = self._safety.banned(options.style, photo.scene, self._wanted(constraints))
        lines = self._lines(photo, options, rules, banned, table, key)
        is_enough = tf.size(distinct(lines.keys)) >= n  # Two concepts may share a line.
        found: Candidates = tf.cond(is_enough, lambda: lines, lambda: lines.plus(search()))
        return found

    def options_for(self, photo: PhotoFeatures, asked: SelectedOptions) -> SelectedOptions:
        """How the decoder writes of this photo."""
        options = asked.for_photo(photo.checksum)
        return self._safety.options(options, photo.scene) if photo.scene else options

    def subject_signs(self, photo: PhotoFeatures, tokens: Tensor) -> Tensor:
        """What `confidence` weighs, in a model with concepts."""
        assert photo.slots
        return subject_signs(photo.slots, tf.reduce_any(self._name_starts(photo, tokens), 1))

    def texts(self, found: Candidates | Captions) -> list[str]:
        """For callers in Python."""
        texts = found.texts if isinstance(found, Captions) else self.lookup.texts(found.tokens)
        return [text.decode() for text in texts.numpy()]

    def error(self, constraints: Constraints, options: SelectedOptions) -> Tensor:
        """Why no caption can keep `constraints`, whatever the photo, or an empty string."""

        def why_infeasible() -> Tensor:
            rules, style = self._rules_for(options), tf.gather(self.styles, options.style)
            length = self._fewest_words(rules, self._table(constraints, rules))
            most = options.setting(lambda s: s.max_words)
            blocked = blocked_phrases(constraints, self.lookup, rules)
            goal = tf.where(
                tf.size(blocked) > 0,
                "have " + quoted(blocked, " or "),
                "keep all these constraints",
            )
            reasons = ", because of the ban list, the style's own words or grammar."
            needs = " words to keep these constraints, and max_words is " + tf.as_string(most)
            return first_error(
                (length == NEVER, "No " + style + " caption can " + goal + reasons),
                (
                    length > most,
                    "A " + style + " caption needs " + tf.as_string(length) + needs + ".",
                ),
            )

        error = constraints.error(self.lookup)
        return tf.cond(error == "", why_infeasible, lambda: error)

    def _searched(
        self,
        photo: PhotoFeatures,
        options: SelectedOptions,
        n: int,
        key: Tensor,
        given: Constraints | None,
    ) -> Candidates:
        rules = self._rules_for(options)
        table = None if given is None else self._table(given, rules)
        wanted, costs, inputs = self._wanted(given), tf.zeros(len(self.vocabulary)), photo.inputs
        if photo.scene:
            costs = tf.where(
                self._safety.banned(options.style, photo.scene, wanted), -IMPOSSIBLE, 0.0
            )
        processors: list[LogitsProcessor] = [
            rules,
            self._repetition._replace(cost=options.number("repetition_penalty")[None]),
            WordCosts(costs[None], options.number("min_words")[None]),
        ]
        if self._collocations:
            weight = options.number("collocation_weight")[None]
            processors.append(self._collocations._replace(weight=weight))
        if self._evidence and photo.slots:
            processors.append(self._evidence.costs(photo.slots, photo.details, options, wanted))
            inputs = inputs | {
                "certainty": options.number("sure_chance"),
                "can_copy": _can_copy(inputs["concept_words"], rules, costs, table),
            }
        search = CandidateSearch(self.decoder, inputs, processors, self._can_end, options, key, n)
        forces_attributes = any(choice.search.grounding != "none" for choice in options.choices)
        if not (self._grounding and photo.detections and forces_attributes):
            return search(table, n, 0)[0]

        def table_of(constraints: Constraints) -> ConstraintProcessor:
            return self._table(constraints, rules)

        def is_feasible(constraints: Constraints) -> Tensor:
            length = self._fewest_words(rules, table_of(constraints))
            return length <= options.setting(lambda s: s.max_words)

        given = given or Constraints.of()
        return self._grounding.candidates(search, photo.detections, given, table_of, is_feasible)

    def _wanted(self, constraints: Constraints | None) -> Tensor:
        if constraints is None:
            return tf.constant(False)
        return is_among(split_all(constraints.include, "| "), self.lookup.tokens)

    def _best_described(
        self,
        photo: PhotoFeatures,
        pool: Candidates,
        n: Tensor,
        overlap_penalty: Tensor,
        places: int,
    ) -> Captions:
        pool = pool._replace(tokens=tf.ensure_shape(pool.tokens, [None, places]))
        best, scores = select(pool, n, overlap_penalty)
        best = best._replace(scores=scores)
        cases, confidence = 0, tf.zeros_like(scores) + NO_CONFIDENCE
        if self.extractor.table and photo.slots:
            own_cases = tf.gather(self.extractor.table.cases, photo.slots.rows)
            cases = name_cases(self._name_starts(photo, best.tokens), own_cases)
            if weights := self._confidence_weights:
                confidence = tf.sigmoid(
                    tf.linalg.matvec(self.subject_signs(photo, best.tokens), weights)
                )
        texts, sentences = self.lookup.texts(best.tokens), self._sentences(best, cases)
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


def _can_copy(
    names: Tensor, rules: WordRules, costs: Tensor, table: ConstraintProcessor | None
) -> Tensor:
    """Of `names` [..., L]. A search that began a forbidden one would leave half of it standing."""
    rows = tf.reshape(names, [-1, names.shape[-1]])
    is_open = is_possible(-costs) if table is None else is_possible(-costs) & ~table.avoided
    can_copy = follows_rules(rules, rows) & tf.reduce_all(tf.gather(is_open, rows), 1)
    if table is not None:
        can_copy &= words_to_go(table, rows) < NEVER
    return tf.reshape(can_copy, names.shape[:-1])
