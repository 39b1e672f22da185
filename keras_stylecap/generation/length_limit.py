"""Keeps a caption within a number of characters, and has it end where it still makes sense.

B photos, R rows, V words.
"""

from typing import NamedTuple

import tensorflow as tf
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, mask
from keras_stylecap.graph_ops import index_in, is_among
from keras_stylecap.text.vocabulary import END, PLACEHOLDERS, SPECIAL_TOKENS

# With less room than this, another phrase will hardly fit, so an end gains on the other words.
_PHRASE_CHARS, _END_BIAS = 20, 3.0


class LengthLimit(NamedTuple):
    """A `LogitsProcessor` whose state is the room that is left."""

    chars: Tensor  # [V], with the space or the mark after the word
    room: Tensor  # [B]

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
    max_chars: Tensor, tokens: Tensor, names: Tensor | None, stand_ins: Tensor | None
) -> LengthLimit:
    """`names` spell the placeholders among `tokens`, and the first replaces one of `stand_ins`."""
    ids = tf.range(tokens.shape[0])
    is_free = ids < len(SPECIAL_TOKENS)
    if names is not None:
        index = index_in(tf.constant(PLACEHOLDERS), tokens)
        tokens = tf.where(index < 0, tokens, tf.gather(names, tf.maximum(index, 0)))
        if stand_ins is not None:
            is_free |= is_among(tf.reshape(stand_ins, [-1]), ids)
            # With its space, and with "the" in the place of "a".
            max_chars -= tf.strings.length(names[0], unit="UTF8_CHAR") + 3
    chars = tf.where(is_free, 0, tf.strings.length(tokens, unit="UTF8_CHAR") + 1)
    return LengthLimit(tf.ensure_shape(chars, ids.shape), max_chars[None])
