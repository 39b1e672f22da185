"""Holds back the words that a photo does not confirm. `text.claims` says what each one claims.

B photos, R rows, M modifiers, C nouns of phrases, V words.
"""

from typing import NamedTuple, Self

import numpy as np
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, lookup, with_columns
from keras_stylecap.text.claims import LATER, NEXT_PHASE, OPENING
from keras_stylecap.text.vocabulary import END

_LOST_SETTING_COST, _PADDING_COST = 4.0, 1.0


class EvidenceCosts(NamedTuple):
    """A `LogitsProcessor` whose state is the caption's phase, and its last word."""

    words: Tensor  # [B, V], with a modifier's cost as the subject's
    phrases: Tensor  # [B, 1 + M, C]; row 0 is zero
    modifier_row: Tensor  # [V], 0 for any other word
    noun_column: Tensor  # [V]
    word_class: Tensor  # [V]
    is_posture: Tensor  # [V]
    is_padding: Tensor  # [V]

    def only(self, words: Tensor) -> Self:
        return with_columns(
            self,
            words,
            "words",
            "modifier_row",
            "noun_column",
            "word_class",
            "is_posture",
            "is_padding",
        )

    def start(self, rows: int) -> tuple[Tensor, Tensor]:
        return ops.full((rows,), OPENING, "int32"), ops.zeros((rows,), "int32")

    def bias(self, state: tuple[Tensor, Tensor]) -> Tensor:
        return 0.0

    def penalty(self, state: tuple[Tensor, Tensor], tokens: Tensor, position: Tensor) -> Tensor:
        (phase, last), rows = state, tokens.shape[0]
        is_later = (phase == LATER)[:, None]
        # A later modifier pays for its best phrase at once, and its noun pays the rest.
        least = ops.min(self.phrases, axis=2)
        later = ops.where(
            self.modifier_row > 0, ops.take(least, self.modifier_row, axis=1), self.words
        )
        costs = ops.where(is_later, by_row(later, rows), by_row(self.words, rows))
        rest = ops.reshape(self.phrases - least[..., None], (-1, self.phrases.shape[2]))
        first_row = by_row(ops.arange(least.shape[0], dtype="int32") * least.shape[1], rows)
        rest = ops.take(rest, first_row + ops.take(self.modifier_row, last), axis=0)
        costs += ops.take(ops.where(is_later, rest, 0), self.noun_column, axis=1)
        costs += ops.where((is_later | (self.word_class > 0)) & self.is_padding, _PADDING_COST, 0.0)
        is_stump = ops.take(self.is_posture, last)[:, None] & (ops.arange(costs.shape[1]) == END)
        return -costs - ops.where(is_stump, _LOST_SETTING_COST, 0.0)

    def advance(self, state: tuple[Tensor, Tensor], words: Tensor) -> tuple[Tensor, Tensor]:
        table = ops.convert_to_tensor(np.array(NEXT_PHASE, "int32"))
        return lookup(table, state[0], ops.take(self.word_class, words)), words
