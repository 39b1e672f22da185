"""What a search asks of the rules and penalties that shape its next word.

B photos, S rows for each, R = B * S rows, T places, V words.
"""

from typing import Any, Protocol, Self, TypeVar, cast

from keras import ops

from keras_stylecap.core.tensor import Tensor

# Finite, so that sums and differences of impossible scores are never NaN.
IMPOSSIBLE = -1e9

P = TypeVar("P")


class LogitsProcessor(Protocol):
    """A named tuple of tensors, so that a compiled search takes it as an argument.

    Its state is a nest of [R, ...], which the search keeps and reorders with the beams.
    """

    def start(self, rows: int) -> Any:
        """The state of empty captions."""

    def bias(self, state: Any) -> Tensor:
        """Added to the logits [R, V], before the softmax."""

    def penalty(self, state: Any, tokens: Tensor, position: Tensor) -> Tensor:
        """Added to the log-probabilities [R, V] of the word at `position` of `tokens` [R, T].

        It is IMPOSSIBLE for a word that may not come, which leaves the others' scores as they are.
        """

    def advance(self, state: Any, words: Tensor) -> Any:
        """The state after `words` [R]."""

    def only(self, words: Tensor) -> Self:
        """For a vocabulary of just `words`, in their order. The special tokens keep their ids."""


def with_columns(processor: P, words: Tensor, *tables: str) -> P:
    """For `only`: the fields named in `tables` have the vocabulary as their last axis."""
    taken = {name: ops.take(getattr(processor, name), words, axis=-1) for name in tables}
    return cast(P, cast(Any, processor)._replace(**taken))


def by_row(by_photo: Tensor, rows: int) -> Tensor:
    """From [B, ...] to [R, ...]."""
    return ops.repeat(by_photo, rows // by_photo.shape[0], axis=0)


def mask(allowed: Tensor) -> Tensor:
    return ops.where(allowed, 0.0, IMPOSSIBLE)


def is_possible(score: Tensor) -> Tensor:
    return score > IMPOSSIBLE / 2


def lookup(table: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`table[rows, columns]`."""
    return ops.take(ops.reshape(table, (-1,)), rows * table.shape[1] + columns)
