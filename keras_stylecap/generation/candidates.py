"""A photo's candidate captions, and picking a few different ones from them.

N captions, T places.
"""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import is_among, is_first, loop
from keras_stylecap.text.vocabulary import PAD

GENERATED = -1


class Candidates(NamedTuple):
    tokens: Tensor  # [N, T], words and then padding
    log_probs: Tensor  # [N], with the logits processors' penalties
    scores: Tensor  # [N], by which they rank
    finished: Tensor  # [N], false where the length limit cut the caption
    forms: Tensor  # [N, T]: a stored line's capitals and marks, or GENERATED throughout

    @classmethod
    def empty(cls, places: int) -> Self:
        rows = tf.zeros([0, places], tf.int32)
        return cls(rows, tf.zeros(0), tf.zeros(0), tf.zeros(0, tf.bool), rows)

    @property
    def retrieved(self) -> Tensor:
        return self.forms[:, 0] != GENERATED

    @property
    def size(self) -> Tensor:
        return tf.size(self.scores)

    @property
    def keys(self) -> Tensor:
        return tf.strings.reduce_join(tf.as_string(self.tokens), 1, separator=" ")

    def plus(self, other: "Candidates") -> "Candidates":
        return Candidates(*(tf.concat(pair, 0) for pair in zip(self, other, strict=True)))

    def only(self, wanted: Tensor) -> "Candidates":
        return self.at(tf.reshape(tf.where(wanted), [-1]))

    def without(self, other: "Candidates") -> "Candidates":
        return self.only(~is_among(other.keys, self.keys))

    def at(self, indices: Tensor) -> "Candidates":
        return Candidates(*(tf.gather(values, indices) for values in self))


def select(pool: Candidates, n: Tensor, overlap_penalty: Tensor) -> tuple[Candidates, Tensor]:
    """The `n` best different captions, best first, and their scores less the penalty.

    The penalty is on the share of a caption's word pairs that better captions have used. That can
    only grow as captions are picked, so the penalised scores come out in order.
    """
    pool = pool.only(is_first(pool.keys))
    words = tf.cast(pool.tokens, tf.int64)
    following = tf.pad(words[:, 1:], [[0, 0], [0, 1]], constant_values=PAD)
    pairs = words * 2**32 + following
    # A caption of one word counts as one pair, and a pair that a caption repeats counts once.
    places = tf.range(words.shape[1])
    repeats = tf.reduce_any((pairs[..., None] == pairs[:, None]) & (places[:, None] > places), 2)
    counts = tf.cast(((following != PAD) | (places == 0)) & ~repeats, tf.float32)
    costs = overlap_penalty * counts / tf.reduce_sum(counts, 1, keepdims=True)

    def pick(picked: Tensor, values: Tensor, scores: Tensor, costs: Tensor) -> tuple[Tensor, ...]:
        best = tf.argmax(scores, output_type=tf.int32)[None]
        used = tf.gather(tf.where(counts > 0, pairs, -1), best)
        due = tf.where(tf.reduce_any(pairs[..., None] == used, 2), costs, 0)
        left = scores - tf.reduce_sum(due, 1)
        left = tf.where(tf.range(pool.size) == best, tf.float32.min, left)
        values = tf.concat([values, tf.gather(scores, best)], 0)
        return tf.concat([picked, best], 0), values, left, costs - due

    wanted = tf.minimum(n, pool.size)
    start = (tf.zeros(0, tf.int32), tf.zeros(0), pool.scores, costs)
    picked, values, *_ = loop(lambda picked, *_: tf.size(picked) < wanted, pick, *start)
    return pool.at(picked), values
