"""Keeps a search to the words that a caller wants in a caption, or out of it.

Q states, A tracked words, R rows, T places, V words.
"""

from typing import NamedTuple, Self

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import lookup, mask, with_columns
from keras_stylecap.text.vocabulary import END

START_STATE = 0


class ConstraintProcessor(NamedTuple):
    """A `LogitsProcessor` and a `Goal`. Its shapes are fixed, so new words compile nothing."""

    next_state: Tensor  # [Q, 1 + A]; column 0 stands for every word that is not tracked
    distance: Tensor  # [Q], the fewest words that meet the constraints from there, or NEVER
    column: Tensor  # [V]
    tracked: Tensor  # [A], word ids and then padding
    avoided: Tensor  # [V]

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "column", "avoided")

    def start(self, rows: int) -> Tensor:
        return ops.full((rows,), START_STATE, "int32")

    def bias(self, state: Tensor) -> Tensor:
        return 0.0

    def penalty(self, state: Tensor, tokens: Tensor, position: Tensor) -> Tensor:
        """Allows the words that leave room to meet the constraints, and the end once they are."""
        in_time = self._distances(state) < tokens.shape[1] - position
        allowed = ops.take(in_time, self.column, axis=1) & ~self.avoided
        is_end = ops.arange(self.column.shape[0]) == END
        return mask(ops.where(is_end, ops.take(self.distance, state)[:, None] == 0, allowed))

    def advance(self, state: Tensor, words: Tensor) -> Tensor:
        return lookup(self.next_state, state, ops.take(self.column, words))

    def distance_after(self, state: Tensor, words: Tensor) -> Tensor:
        return ops.take_along_axis(self._distances(state), ops.take(self.column, words), axis=1)

    def _distances(self, state: Tensor) -> Tensor:
        return ops.take(self.distance, ops.take(self.next_state, state, axis=0))
