"""The one route from a photo to its captions. Python runs it eagerly, and an export traces it."""

from collections.abc import Sequence

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidate_search import CandidateSearch
from keras_stylecap.generation.candidates import Candidates, select
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraint_table import blocked_phrases, compile_constraints
from keras_stylecap.generation.constraints import Constraints, quoted
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.feasibility import fewest_words
from keras_stylecap.generation.grounding import AttributeGrounding
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.repetition_penalty import RepetitionPenalty
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.graph_ops import first_error, traced_in_graphs
from keras_stylecap.text import english
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, Vocabulary
from keras_stylecap.vision.feature_extractor import FeatureExtractor, PhotoFeatures


class CaptionPipeline:
    """Captions one photo in one style at a time, so that not even rounding depends on others.

    Args:
        extractor: Turns pixels or stored features into `PhotoFeatures`.
        decoder: The compiled search over the model.
        vocabulary: The model's.
        rules: The ban list, the styles' words and grammar.
        styles: Their names, in the model's order.

    Example:
        >>> features = pipeline.extractor(pipeline.extractor.resize(pixels))
        >>> best = pipeline(features, SelectedOptions([options]), n=3)
        >>> pipeline.texts(best)
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        decoder: Decoder,
        vocabulary: Vocabulary,
        rules: WordRules,
        styles: Sequence[str],
    ) -> None:
        self.extractor, self.decoder, self.styles = extractor, decoder, tuple(styles)
        self.lookup = TokenLookup(vocabulary)
        self.rules: WordRules = as_tensors(rules)
        self._repetition: RepetitionPenalty = as_tensors(RepetitionPenalty.of(vocabulary))
        self._can_end = tf.constant(~vocabulary.mask({*SPECIAL_TOKENS, *english.DANGLING}))
        self._table = traced_in_graphs(lambda c, rules: compile_constraints(c, self.lookup, rules))
        self._fewest_words = traced_in_graphs(fewest_words)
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
    ) -> Candidates:
        """Up to `n` different captions, best first.

        Args:
            seed: In digits, to be of any size.
            constraints: Some that `error` has found no fault with.
        """
        pool = self.candidates(photo, options, n, seed, constraints)
        best, scores = select(pool, n, options.number("overlap_penalty"))
        return best._replace(scores=scores)

    def candidates(
        self,
        photo: PhotoFeatures,
        options: SelectedOptions,
        n: int = 1,
        seed: Tensor = "0",
        constraints: Constraints | None = None,
    ) -> Candidates:
        """What the `n` captions are picked from."""
        rules = self._rules_for(options)
        repetition = self._repetition._replace(cost=options.number("repetition_penalty")[None])
        text = tf.strings.join([seed, *map(tf.as_string, (options.style, photo.checksum))], " ")
        key = tf.strings.to_hash_bucket_fast(text, tf.int64.max)
        processors = (rules, repetition)
        search = CandidateSearch(
            self.decoder, photo.inputs, processors, self._can_end, options, key, n
        )
        forces_attributes = any(choice.search.grounding != "none" for choice in options.choices)
        if not (self._grounding and photo.detections and forces_attributes):
            table = None if constraints is None else self._table(constraints, rules)
            return search(table, n, 0)[0]

        def table_of(constraints: Constraints) -> ConstraintProcessor:
            return self._table(constraints, rules)

        def is_feasible(constraints: Constraints) -> Tensor:
            length = self._fewest_words(rules, table_of(constraints))
            return length <= options.setting(lambda s: s.max_words)

        given = constraints or Constraints.of()
        return self._grounding.candidates(search, photo.detections, given, table_of, is_feasible)

    def texts(self, found: Candidates) -> list[str]:
        """For callers in Python."""
        return [text.decode() for text in self.lookup.texts(found.tokens).numpy()]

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

    def _rules_for(self, options: SelectedOptions) -> WordRules:
        strength = options.number("strength")
        return self.rules._replace(style=options.style[None], strength=strength[None])
