"""`GroundedWriter` and `AttributeConstraints` as graph ops.

The ways to say each attribute of each class are worked out in Python, and looked up here. A card is
one attribute of one object: the phrases that say it, joined by "|".

N objects, A attributes, S cards.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.attribute_constraints import SEVERAL, AttributeConstraints
from keras_stylecap.generation.constraints import MAX_INCLUDED, MAX_PHRASE_WORDS, Phrase
from keras_stylecap.generation.grounded_writer import MODEL_LABELLED_TRUST
from keras_stylecap.presets.preset import Preset
from keras_stylecap.serving.graph_constraints import GraphConstraints, GraphVocabulary
from keras_stylecap.serving.graph_tools import count, distinct, is_among, is_first, loop, parts
from keras_stylecap.serving.graph_viewer import Detections
from keras_stylecap.serving.graph_writer import Job
from keras_stylecap.serving.pool import Pool, select
from keras_stylecap.vision.regions import LEAST_PROMINENT


class Cards(NamedTuple):
    """Those that most deserve saying come first."""

    phrases: Tensor  # [S]
    owners: Tensor  # [S], the object of each


class _PhraseLists:
    """What `function` gives for every combination of the values on `axes`."""

    def __init__(self, function: Callable[..., Iterable[Phrase]], *axes: Sequence[Any]) -> None:
        texts = ["|".join(map(" ".join, function(*values))) for values in product(*axes)]
        lists, index = np.unique(texts, return_inverse=True)
        self._lists = tf.constant(lists.tolist())
        self._index = tf.constant(index.reshape([len(axis) for axis in axes]), tf.int32)

    def __call__(self, *place: Tensor) -> Tensor:
        return parts(tf.gather(self._lists, tf.gather_nd(self._index, tf.stack(place))), "|")


class GraphGrounding:
    def __init__(self, preset: Preset, vocabulary: GraphVocabulary) -> None:
        assert preset.finder
        self.vocabulary, self.detector = vocabulary, preset.finder.config
        table, labels, names = self.detector.table, self.detector.classes, self.detector.attributes
        source = AttributeConstraints(table, preset.vocabulary)
        self._nouns = _PhraseLists(source.nouns, labels, names, (False, True))
        self._fitting = _PhraseLists(table.nouns_for, labels, names)
        self._adjectives = _PhraseLists(source.adjectives, names, names)
        self._rivals = tf.constant([np.isin(names, list(table.rivals(name))) for name in names])
        self._trust = np.where(
            np.isin(names, self.detector.model_labelled), MODEL_LABELLED_TRUST, 1
        )

    def write(self, job: Job, given: GraphConstraints) -> Pool:
        """Up to `job.n` different captions. Each option has its share of them."""
        options = self._options(job, given)
        turns, penalty = tf.shape(options)[0], job.setting(lambda s: float(s.overlap_penalty))

        def pick(picked: Pool, pool: Pool, wanted: Tensor) -> Pool:
            return picked.plus(select(pool.without(picked), wanted, penalty)[0])

        def goes_on(turn: Tensor, _: Tensor, picked: Pool, spare: Pool) -> Tensor:
            return (turn < turns) | ((turn == turns) & (picked.size < job.n))

        def take_turn(turn: Tensor, draws: Tensor, picked: Pool, spare: Pool) -> tuple[Any, ...]:
            # The turn after the last option's adds no attribute, and makes up what is missing.
            table = job.writer.table(_joined(given, options[turn : turn + 1]), job.style)
            share = -((turn - job.n) // tf.maximum(turns, 1))
            share = tf.where(turn < turns, share, job.n - picked.size)
            pool, draws = job.candidates(table, share, draws)
            picked, spare = pick(picked, pool, share), spare.plus(pool)
            picked = pick(picked, spare, tf.where(turn == turns - 1, job.n - picked.size, 0))
            return turn + 1, draws, picked, spare

        empty = Pool.empty(job.writer.places)
        picked: Pool = loop(goes_on, take_turn, 0, 0, empty, empty)[2]
        return picked

    def _options(self, job: Job, given: GraphConstraints) -> Tensor:
        """[at most n, SEVERAL]: items to add to `given`, such that a caption can keep them all."""
        assert job.view.detections
        grounding = job.setting(lambda s: s.grounding if s.method == "beam" else "none")
        cards = self._cards(job.view.detections, given)
        places = tf.range(tf.size(cards.owners))
        item = tf.where(grounding == "several", tf.unique(cards.owners).idx, 0)
        rank = count((item[:, None] == item) & (places[:, None] > places), 1)
        room = tf.minimum(SEVERAL, MAX_INCLUDED - tf.size(given.include))
        hands = tf.where(grounding == "individual", job.n, tf.cast(grounding != "none", tf.int32))
        # Every item's best card comes before any item's second best.
        order = tf.argsort(rank * tf.size(item) + item)

        def add_hand(hand: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
            dealt = order[tf.gather((places % hands == hand) & (item < room), order)]
            items = _within_limit(tf.gather(cards.phrases, dealt), tf.gather(item, dealt), given)
            table = job.writer.table(_joined(given, items), job.style)
            counts = tf.reduce_any(items != "") & job.can_keep(table)
            return hand + 1, tf.concat([options, items[None][: tf.cast(counts, tf.int32)]], 0)

        return loop(lambda hand, _: hand < hands, add_hand, 0, tf.zeros([0, SEVERAL], tf.string))[1]

    def _cards(self, found: Detections, given: GraphConstraints) -> Cards:
        areas = tf.reduce_prod(found.boxes[:, 2:] - found.boxes[:, :2], 1)
        prominent = (found.scores > self.detector.model.score_threshold) & (
            areas >= LEAST_PROMINENT
        )
        worth = found.attributes * self._trust * (found.scores * tf.sqrt(areas))[:, None]
        worth, classes = worth[prominent], found.classes[prominent]
        has, avoided = worth > 0, self.vocabulary.avoided(given)
        pairs = tf.cast(tf.where(has), tf.int32)
        pairs = tf.gather(pairs, tf.argsort(-worth[has], stable=True))

        def phrases_of(pair: Tensor) -> Tensor:
            owner, name = pair[0], pair[1]
            label = classes[owner]
            # "Two black dogs", unless the other is known to be brown.
            alike = has[:, name] | ~tf.reduce_any(has & self._rivals[name], 1)
            nouns = self._nouns(label, name, tf.minimum(count(alike & (classes == label)) - 1, 1))

            def after(other: Tensor) -> Tensor:
                fitting = nouns[(other == name) | is_among(self._fitting(label, other), nouns)]
                return _listed(self._adjectives(name, other)[:, None] + " " + fitting)

            others = tf.cast(tf.where(has[owner])[:, 0], tf.int32)
            phrases = parts(tf.map_fn(after, others, fn_output_signature=tf.string), "|")
            ids = self.vocabulary.ids(phrases)
            return _listed(phrases[~tf.reduce_any(tf.gather(avoided, ids), 1)])

        phrases = tf.map_fn(phrases_of, pairs, fn_output_signature=tf.string)
        phrases, pairs = phrases[phrases != ""], pairs[phrases != ""]
        is_new = is_first(tf.gather(classes, pairs[:, 0]) * len(self._trust) + pairs[:, 1])
        return Cards(phrases[is_new], pairs[:, 0][is_new])


def _within_limit(cards: Tensor, item: Tensor, given: GraphConstraints) -> Tensor:
    """[SEVERAL]: each item's cards joined, but for those whose words a search could not follow."""

    def add(place: Tensor, words: Tensor, items: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        more = distinct(tf.concat([words, parts(cards[place], "| ")], 0))
        fits = tf.size(more) <= MAX_PHRASE_WORDS
        added = tf.where(fits & (tf.range(SEVERAL) == item[place]), cards[place] + "|", "")
        return place + 1, tf.cond(fits, lambda: more, lambda: words), items + added

    start = (0, given.tracked_words, tf.zeros([SEVERAL], tf.string))
    return tf.ensure_shape(
        loop(lambda place, *_: place < tf.size(cards), add, *start)[2], [SEVERAL]
    )


def _joined(given: GraphConstraints, items: Tensor) -> GraphConstraints:
    return given._replace(include=tf.concat([given.include, items[items != ""]], 0))


def _listed(phrases: Tensor) -> Tensor:
    return tf.strings.reduce_join(phrases, separator="|")
