"""The phrases that say a detected attribute of its own object: "wet dog", "soaked black puppy".

The paper (Klein et al., 2021, section 5.2) asks for the adjective anywhere. We ask for it before a
noun that names its object. The words for each class and attribute are listed in Python when this
is made, and looked up in graph ops for each photo.

S sayings.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import count, is_among, is_first, split_all
from keras_stylecap.text.attribute_table import Phrase
from keras_stylecap.text.english import plural
from keras_stylecap.text.vocabulary import UNKNOWN, Vocabulary
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.features import Detections
from keras_stylecap.vision.regions import LEAST_PROMINENT

# A model labels more consistently than people do, so its words come out surer than they are.
_MODEL_LABELLED_TRUST = 0.4
_MOST_NOUNS = 24  # For one object, so that two objects fit in MAX_PHRASE_WORDS.


class Sayings(NamedTuple):
    """One for each attribute of each object. The surest on the largest objects come first."""

    phrases: Tensor  # [S], the ways to say it, joined by "|"
    objects: Tensor  # [S]


class _PhraseTable:
    """What `function` gives for every combination of the values on `axes`."""

    def __init__(self, function: Callable[..., Iterable[Phrase]], *axes: Sequence[Any]) -> None:
        texts = ["|".join(map(" ".join, function(*values))) for values in product(*axes)]
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        self._lists = tf.constant(list(numbers))
        self._index = tf.reshape([numbers[text] for text in texts], [len(axis) for axis in axes])

    def __call__(self, *indices: Tensor) -> Tensor:
        return split_all(tf.gather(self._lists, tf.gather_nd(self._index, tf.stack(indices))), "|")


class AttributePhrases:
    def __init__(
        self, detector: DetectorConfig, vocabulary: Vocabulary, lookup: TokenLookup
    ) -> None:
        self.threshold, self.lookup = detector.model.score_threshold, lookup
        table, labels, names = detector.table, detector.classes, detector.attributes
        nouns_for, words_for = cache(table.nouns_for), cache(table.words_for)
        rivals = cache(table.rivals)

        def known(phrases: Iterable[Phrase]) -> list[Phrase]:
            return [p for p in phrases if p and UNKNOWN not in vocabulary.encode(p)]

        @cache
        def commonest(nouns: tuple[Phrase, ...], with_plurals: bool) -> list[Phrase]:
            if with_plurals:
                nouns += tuple((*noun[:-1], plural(noun[-1])) for noun in nouns if noun)
            # A vocabulary has its commonest words first.
            return sorted(known(nouns), key=lambda noun: max(vocabulary.encode(noun)))[:_MOST_NOUNS]

        def nouns(label: str, name: str, with_plurals: bool) -> list[Phrase]:
            return commonest(tuple(nouns_for(label, name)), with_plurals)

        def adjectives(name: str, other: str) -> list[Phrase]:
            """The ways to say `name` and then `other`, or `name` alone if they are the same."""
            if other == name:
                return known(words_for(name))
            link = ("and",) if other in rivals(name) else ()
            return known((*a, *link, *b) for a, b in product(words_for(name), words_for(other)))

        self._nouns = _PhraseTable(nouns, labels, names, (False, True))
        self._fitting = _PhraseTable(nouns_for, labels, names)
        self._adjectives = _PhraseTable(adjectives, names, names)
        self._rivals = tf.constant([[other in rivals(name) for other in names] for name in names])
        self._trust = np.where(np.isin(names, detector.model_labelled), _MODEL_LABELLED_TRUST, 1)
        self._words = tf.constant(  # [attributes, V]
            np.stack([vocabulary.mask({x[0] for x in words_for(name)}) for name in names])
        )

    def undetected(self, found: Detections) -> Tensor:
        """[V]: the words for attributes that no region has."""
        is_found = tf.reduce_any(found.attributes > 0, 0)
        return tf.reduce_any(self._words, 0) & ~tf.reduce_any(self._words[is_found], 0)

    def __call__(
        self, found: Detections, avoid: Tensor, least: Tensor = 0.0, doubtful: Tensor = False
    ) -> Sayings:
        """The phrases for the prominent objects, less those with a word of `avoid`.

        Args:
            least: The probability that an attribute needs.
            doubtful: [V], true for the nouns that the photo does not confirm.
        """
        areas = tf.reduce_prod(found.boxes[:, 2:] - found.boxes[:, :2], 1)
        prominent = (found.scores > self.threshold) & (areas >= LEAST_PROMINENT)
        sure = tf.where(found.attributes >= least, found.attributes, 0)
        worth = sure * self._trust * (found.scores * tf.sqrt(areas))[:, None]
        worth, classes = worth[prominent], found.classes[prominent]
        has = worth > 0
        avoided = self.lookup.matching(avoid) | (doubtful & ~tf.reduce_any(self._words, 0))
        pairs = tf.gather(tf.cast(tf.where(has), tf.int32), tf.argsort(-worth[has], stable=True))

        def phrases_of(pair: Tensor) -> Tensor:
            owner, name = pair[0], pair[1]
            label = classes[owner]
            # Allows the plural ("black dogs") unless the other dog has a rival colour.
            alike = has[:, name] | ~tf.reduce_any(has & self._rivals[name], 1)
            nouns = self._nouns(label, name, tf.minimum(count(alike & (classes == label)) - 1, 1))

            def followed_by(other: Tensor) -> Tensor:
                fitting = nouns[(other == name) | is_among(self._fitting(label, other), nouns)]
                return _joined(self._adjectives(name, other)[:, None] + " " + fitting)

            others = tf.cast(tf.where(has[owner])[:, 0], tf.int32)
            phrases = split_all(tf.map_fn(followed_by, others, fn_output_signature=tf.string), "|")
            return _joined(phrases[~tf.reduce_any(tf.gather(avoided, self.lookup.ids(phrases)), 1)])

        phrases = tf.map_fn(phrases_of, pairs, fn_output_signature=tf.TensorSpec([], tf.string))
        phrases, pairs = phrases[phrases != ""], pairs[phrases != ""]
        is_new = is_first(tf.gather(classes, pairs[:, 0]) * len(self._trust) + pairs[:, 1])
        return Sayings(phrases[is_new], pairs[:, 0][is_new])


def _joined(phrases: Tensor) -> Tensor:
    return tf.strings.reduce_join(phrases, separator="|")
