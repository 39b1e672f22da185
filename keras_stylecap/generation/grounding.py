"""Makes captions say what a detector saw, by adding its attributes to the constraints."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.attribute_phrases import AttributePhrases, Sayings
from keras_stylecap.generation.candidate_search import CandidateSearch
from keras_stylecap.generation.candidates import Candidates, select
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraints import MAX_INCLUDED, MAX_PHRASE_WORDS, Constraints
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import count, distinct, loop, split_all
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.features import Detections

SEVERAL = 2  # Objects, with the grounding `several`.


class AttributeGrounding:
    def __init__(
        self, detector: DetectorConfig, vocabulary: Vocabulary, lookup: TokenLookup
    ) -> None:
        self.phrases = AttributePhrases(detector, vocabulary, lookup)

    def candidates(
        self,
        search: CandidateSearch,
        detections: Detections,
        given: Constraints,
        table_of: Callable[[Constraints], ConstraintProcessor],
        is_feasible: Callable[[Constraints], Tensor],
        doubtful: Tensor,
    ) -> Candidates:
        """Up to `search.n` different captions, shared out among the requirements.

        No attribute is asked for with a noun that is `doubtful` [V].
        """
        options, n = search.options, search.n
        # Only beam search can work required words into a fluent caption.
        grounding = options.setting(lambda s: s.grounding if s.method == "beam" else "none")
        sayings = self.phrases(detections, given.avoid, options.number("sure_attribute"), doubtful)
        requirements = self.requirements(sayings, grounding, n, given, is_feasible)
        turns, penalty = tf.shape(requirements)[0], options.number("overlap_penalty")

        def pick(picked: Candidates, pool: Candidates, wanted: Tensor) -> Candidates:
            return picked.plus(select(pool.without(picked), wanted, penalty)[0])

        def needs_more(turn: Tensor, _: Tensor, picked: Candidates, spare: Candidates) -> Tensor:
            return (turn < turns) | ((turn == turns) & (picked.size < n))

        def take_turn(turn: Tensor, rounds: Tensor, picked: Candidates, spare: Candidates) -> Any:
            # The turn after the last requirement adds no attribute, and makes up what is missing.
            table = table_of(given.requiring(requirements[turn : turn + 1]))
            share = tf.where(turn < turns, -((turn - n) // tf.maximum(turns, 1)), n - picked.size)
            pool, rounds = search(table, share, rounds)
            picked, spare = pick(picked, pool, share), spare.plus(pool)
            picked = pick(picked, spare, tf.where(turn == turns - 1, n - picked.size, 0))
            return turn + 1, rounds, picked, spare

        empty = Candidates.empty(options.places)
        picked: Candidates = loop(needs_more, take_turn, 0, 0, empty, empty)[2]
        return picked

    def requirements(
        self,
        sayings: Sayings,
        grounding: Tensor,
        n: int,
        given: Constraints,
        is_feasible: Callable[[Constraints], Tensor],
    ) -> Tensor:
        """[at most n, SEVERAL]: each row has items to include beside the caller's `given`."""
        indices = tf.range(tf.size(sayings.objects))
        item = tf.where(grounding == "several", tf.unique(sayings.objects).idx, 0)
        rank = count((item[:, None] == item) & (indices[:, None] > indices), 1)
        room = tf.minimum(SEVERAL, MAX_INCLUDED - tf.size(given.include))
        # With more attributes than captions, each caption chooses among a group of its own.
        groups = tf.where(grounding == "individual", n, tf.cast(grounding != "none", tf.int32))
        groups = tf.minimum(groups, tf.size(indices))
        groups = tf.where(given.at_least < tf.size(given.include), 0, groups)
        # Every item's best saying comes before any item's second best.
        order = tf.argsort(rank * tf.size(item) + item)

        def add_group(group: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
            own = order[tf.gather((indices % groups == group) & (item < room), order)]
            items = _within_limit(tf.gather(sayings.phrases, own), tf.gather(item, own), given)
            counts = tf.reduce_any(items != "") & is_feasible(given.requiring(items))
            return group + 1, tf.concat([rows, items[None][: tf.cast(counts, tf.int32)]], 0)

        no_rows = tf.zeros([0, SEVERAL], tf.string)
        return loop(lambda group, _: group < groups, add_group, 0, no_rows)[1]


def _within_limit(phrases: Tensor, item: Tensor, given: Constraints) -> Tensor:
    """[SEVERAL]: each item's phrases joined, less those that would pass MAX_PHRASE_WORDS."""

    def add(index: Tensor, words: Tensor, items: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        more = distinct(tf.concat([words, split_all(phrases[index], "| ")], 0))
        fits = tf.size(more) <= MAX_PHRASE_WORDS
        added = tf.where(fits & (tf.range(SEVERAL) == item[index]), phrases[index] + "|", "")
        return index + 1, tf.cond(fits, lambda: more, lambda: words), items + added

    start = (0, given.tracked_words, tf.zeros([SEVERAL], tf.string))
    items = loop(lambda index, *_: index < tf.size(phrases), add, *start)[2]
    return tf.ensure_shape(items, [SEVERAL])
