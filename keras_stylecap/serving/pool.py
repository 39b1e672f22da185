"""Candidate captions in a graph, and `select` for them.

N captions, T places.
"""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.serving.graph_tools import is_among, is_first, loop
from keras_stylecap.text.vocabulary import PAD


class Pool(NamedTuple):
    tokens: Tensor  # [N, T]
    scores: Tensor  # [N]

    @classmethod
    def empty(cls, places: int) -> Self:
        return cls(tf.zeros([0, places], tf.int32), tf.zeros([0]))

    @property
    def size(self) -> Tensor:
        return tf.size(self.scores)

    @property
    def keys(self) -> Tensor:
        return tf.strings.reduce_join(tf.as_string(self.tokens), 1, separator=" ")

    def plus(self, other: "Pool") -> "Pool":
        return Pool(*(tf.concat(pair, 0) for pair in zip(self, other, strict=True)))

    def only(self, wanted: Tensor) -> "Pool":
        return self.at(tf.where(wanted)[:, 0])

    def without(self, other: "Pool") -> "Pool":
        return self.only(~is_among(other.keys, self.keys))

    def at(self, places: Tensor) -> "Pool":
        return Pool(tf.gather(self.tokens, places), tf.gather(self.scores, places))


def select(pool: Pool, n: Tensor, overlap_penalty: Tensor) -> tuple[Pool, Tensor]:
    """The `n` best different captions, best first, and their scores less the penalty."""
    pool = pool.only(is_first(pool.keys))
    words = tf.cast(pool.tokens, tf.int64)
    following = tf.pad(words[:, 1:], [[0, 0], [0, 1]], constant_values=PAD)
    pairs = words * 2**32 + following
    # A caption of one word counts as one pair, and a pair that a caption repeats counts once.
    places = tf.range(words.shape[1])
    repeats = tf.reduce_any((pairs[..., None] == pairs[:, None]) & (places[:, None] > places), 2)
    counts = tf.cast(((following != PAD) | (places == 0)) & ~repeats, tf.float32)

    def pick(picked: Tensor, worths: Tensor) -> tuple[Tensor, Tensor]:
        used = tf.gather(pairs, picked)[tf.gather(counts, picked) > 0]
        shared = tf.reduce_sum(tf.cast(is_among(used, pairs), tf.float32) * counts, 1)
        worth = pool.scores - overlap_penalty * shared / tf.reduce_sum(counts, 1)
        worth = tf.where(is_among(picked, tf.range(pool.size)), tf.float32.min, worth)
        best = tf.argmax(worth, output_type=tf.int32)
        return tf.concat([picked, [best]], 0), tf.concat([worths, [worth[best]]], 0)

    wanted = tf.minimum(n, pool.size)
    picked, worths = loop(
        lambda picked, _: tf.size(picked) < wanted, pick, tf.zeros([0], tf.int32), tf.zeros([0])
    )
    return pool.at(picked), worths
