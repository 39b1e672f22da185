"""A vocabulary in graph ops: words to ids, and ids to text."""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import index_in, is_among
from keras_stylecap.text.vocabulary import PAD, Vocabulary


class TokenLookup:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokens = tf.constant(vocabulary.tokens)
        owned = [(i, p) for i, t in enumerate(vocabulary.tokens) for p in {t, *t.split("-")}]
        self._owners, self._parts = map(tf.constant, zip(*sorted(owned), strict=True))

    def ids(self, phrases: Tensor) -> Tensor:
        """A row of ids and then padding for each phrase of space-separated words."""
        words = tf.strings.split(phrases, " ")
        return words.with_values(index_in(self.tokens, words.values)).to_tensor(PAD)

    def matching(self, words: Tensor) -> Tensor:
        """[V]: true for each of `words`, and for a hyphenated word with one of them in it."""
        hits = tf.cast(is_among(words, self._parts), tf.int32)
        return tf.math.unsorted_segment_sum(hits, self._owners, self.tokens.shape[0]) > 0

    def texts(self, ids: Tensor) -> Tensor:
        """Each row of ids as lower-case text."""
        return self.joined(tf.where(ids == PAD, "", tf.gather(self.tokens, ids)))

    def joined(self, words: Tensor) -> Tensor:
        """Each row of words, and then empty strings, as text."""
        spaced = tf.strings.strip(tf.strings.reduce_join(words, 1, separator=" "))
        return tf.strings.regex_replace(spaced, r" (n't|'(?:s|re|m|ve|ll|d))\b", r"\1")
