"""A cost for each earlier use of a content word, and no stutter at all.

B photos, R rows, T places, V words.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import IMPOSSIBLE, by_row, with_columns
from keras_stylecap.text import english
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, Vocabulary


class RepetitionPenalty(NamedTuple):
    """A `LogitsProcessor` that reads the tokens, and so needs no state."""

    is_content: Tensor  # [V], false for function words
    is_and: Tensor  # [V]
    is_article: Tensor  # [V]
    cost: Tensor  # [B]

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> Self:
        is_content = ~vocabulary.mask({*SPECIAL_TOKENS, *english.FUNCTION_WORDS})
        is_and, is_article = vocabulary.mask({"and"}), vocabulary.mask(english.ARTICLES)
        return cls(is_content, is_and, is_article, np.zeros(1, "float32"))

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "is_content", "is_and", "is_article")

    def start(self, rows: int) -> Any:
        return ()

    def bias(self, state: Any) -> Tensor:
        return 0.0

    def penalty(self, state: Any, tokens: Tensor, position: Tensor) -> Tensor:
        rows, places = tokens.shape
        ago = position - ops.arange(places)
        last, second_last = (
            ops.sum(ops.where(ago == gap, tokens, 0), axis=1, keepdims=True) for gap in (1, 2)
        )
        before, two_before = (ops.pad(tokens, ((0, 0), (gap, 0)))[:, :places] for gap in (1, 2))
        content = ops.take(self.is_content, tokens)
        same_pair = before == last
        stutter = (
            (ago == 1)  # "dog dog"
            | (same_pair & (ago == 2))  # "in a in a"
            | (same_pair & content & ops.take(self.is_content, last))  # "red shirt ... red shirt"
            | (same_pair & (two_before == second_last))  # "in the snow ... in the snow"
            | ((ago == 2) & ops.take(self.is_and, last))  # "red and red"
            | (  # "a sink and a sink"
                (ago == 3) & ops.take(self.is_and, second_last) & ops.take(self.is_article, last)
            )
        )
        row = ops.zeros_like(tokens) + ops.arange(rows, dtype="int32")[:, None]
        indices = ops.reshape(ops.stack([row, tokens], axis=-1), (-1, 2))
        costs = -ops.cast(content, "float32") * by_row(self.cost, rows)[:, None]
        costs = ops.where(stutter & (ago > 0), IMPOSSIBLE, costs)
        return ops.scatter(indices, ops.reshape(costs, (-1,)), (rows, self.is_and.shape[0]))

    def advance(self, state: Any, words: Tensor) -> Any:
        return state
