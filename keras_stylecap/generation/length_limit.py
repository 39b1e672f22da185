"""Keeps a caption within a number of characters, and has it end where it still makes sense.

B photos, R rows, V words.
"""

from typing import NamedTuple, Self

import tensorflow as tf
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, mask, with_columns
from keras_stylecap.generation.subject_naming import Subject
from keras_stylecap.graph_ops import index_in, is_among
from keras_stylecap.text.vocabulary import END, PLACEHOLDERS, SPECIAL_TOKENS

# With less room than this, another phrase will hardly fit, so an end gains on the other words.
_PHRASE_CHARS, _END_BIAS = 20, 3.0


class LengthLimit(NamedTuple):
    """A `LogitsProcessor` whose state is the room that is left."""

    chars: Tensor  # [V], with the space or the mark after the word
    room: Tensor  # [B]

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "chars")

    def start(self, rows: int) -> Tensor:
        return by_row(self.room, rows)

    def bias(self, state: Tensor) -> Tensor:
        is_end = ops.arange(self.chars.shape[0]) == END
        return ops.where(is_end & (state[:, None] < _PHRASE_CHARS), _END_BIAS, 0.0)

    def penalty(self, state: Tensor, tokens: Tensor, position: Tensor) -> Tensor:
        return mask(self.chars <= state[:, None])

    def advance(self, state: Tensor, words: Tensor) -> Tensor:
        return state - ops.take(self.chars, words)


def length_limit(
    max_chars: Tensor, tokens: Tensor, names: Tensor | None, subject: Subject | None
) -> LengthLimit:
    """`names` spell the placeholders among `tokens`."""
    ids = tf.range(tokens.shape[0])
    if names is not None:
        index = index_in(tf.constant(PLACEHOLDERS), tokens)
        tokens = tf.where(index < 0, tokens, tf.gather(names, tf.maximum(index, 0)))
    chars = tf.where(ids < len(SPECIAL_TOKENS), 0, _length(tokens) + 1)
    if subject:
        # A name comes with its space, and with "the" in the place of "a".
        replaces = subject.name != ""
        max_chars -= chars[subject.modifier] + tf.where(replaces, _length(subject.name) + 3, 0)
        chars = tf.where(replaces & is_among(tf.reshape(subject.stand_ins, [-1]), ids), 0, chars)
    return LengthLimit(tf.ensure_shape(chars, ids.shape), max_chars[None])


def _length(texts: Tensor) -> Tensor:
    return tf.strings.length(texts, unit="UTF8_CHAR")
