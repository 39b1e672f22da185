"""A cost for each word that does not depend on the words before it, such as a ban by the photo.

B photos, R rows, V words.
"""

from typing import Any, NamedTuple, Self

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, with_columns
from keras_stylecap.text.vocabulary import END

_MISSING_WORD_COST = 1.5


class WordCosts(NamedTuple):
    """A `LogitsProcessor` with no state. Ending also costs, for each word short of `min_words`."""

    costs: Tensor  # [B, V]
    min_words: Tensor  # [B]

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "costs")

    def start(self, rows: int) -> Any:
        return ()

    def bias(self, state: Any) -> Tensor:
        return 0.0

    def penalty(self, state: Any, tokens: Tensor, position: Tensor) -> Tensor:
        missing = ops.relu(self.min_words - ops.cast(position, "float32"))[:, None]
        is_end = ops.arange(self.costs.shape[1]) == END
        return -by_row(ops.where(is_end, _MISSING_WORD_COST * missing, self.costs), tokens.shape[0])

    def advance(self, state: Any, words: Tensor) -> Any:
        return state
