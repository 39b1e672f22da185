"""Predicts each word's capitals and the mark after it, once the caption is whole.

Punctuation as tokens would break phrase matching, the stutter rules and deduplication.

R rows, T places, M word width.
"""

from typing import Any

import keras
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.building_blocks import apply_dense, dense
from keras_stylecap.text.sentences import CASES

_REACH, _WIDTH = 2, 96  # Words seen on either side, and the hidden layer's width.


class PunctuationHead(keras.Model):
    def __init__(self, word_dim: int, marks: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = dense("hidden", (2 * _REACH + 1) * word_dim, _WIDTH, bias=True)
        self.forms = dense("forms", _WIDTH, marks * CASES, bias=True)
        self.built = True

    def logits(self, words: Tensor) -> Tensor:
        """[R, T, forms], from embeddings [R, T, M] that are zero after the last word."""
        padded = ops.pad(ops.stop_gradient(words), ((0, 0), (_REACH, _REACH), (0, 0)))
        windows = [padded[:, shift : shift - 2 * _REACH or None] for shift in range(2 * _REACH + 1)]
        return apply_dense(
            self.forms, ops.relu(apply_dense(self.hidden, ops.concatenate(windows, -1)))
        )
