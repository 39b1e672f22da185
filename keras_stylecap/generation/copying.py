"""Turns a model's choice among its words and the photo's names into a choice among words.

A copied name comes out word by word, so every logits processor sees its words like any others.
Once "red" is out, it may have been the model's own word or the start of "red panda". The state
keeps the chance of each, and the next word's probability is the sum over them. A word that the
model lacks can only have been copied, so the rest of its name must follow.

R rows, K slots, N = 2K names, L words of a name, V the model's words, U all words.
"""

from collections.abc import Mapping
from typing import Any

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import IMPOSSIBLE
from keras_stylecap.models.building_blocks import repeat_per_sample
from keras_stylecap.models.concept_reader import known_words
from keras_stylecap.text.vocabulary import PAD, UNKNOWN

_TINY, _UNKNOWN_SHARE = 1e-30, 1e-7
_LEAST_FREE = 1e-12  # Where a rule breaks off a name, the model picks the next word, not chance.


class WidenedModel:
    """A `StepModel` over `width` words, U, from one that knows the first V."""

    def __init__(self, model: Any, width: int) -> None:
        self.model, self.width = model, width
        self.num_styles, self.latent_dim = model.num_styles, model.latent_dim
        self.weights = model.weights

    def begin(self, inputs: Mapping[str, Tensor], samples: int) -> tuple[Any, Any]:
        return self.model.begin(inputs, samples)

    def step(self, condition: Any, tokens: Tensor, last: Any) -> tuple[Tensor, Any]:
        own = self.model.vocabulary_size
        logits, state = self.model.step(condition, known_words(tokens, own), last)
        return ops.pad(logits, ((0, 0), (0, self.width - own)), constant_values=IMPOSSIBLE), state


class CopyingModel(WidenedModel):
    """From a model whose logits are [R, V + N].

    The optional input `can_copy` [B, K, 2] is false for a name that could not be finished.
    """

    def begin(self, inputs: Mapping[str, Tensor], samples: int) -> tuple[Any, Any]:
        condition, state = self.model.begin(inputs, samples)
        names = inputs["concept_words"]
        if "can_copy" in inputs:
            names = ops.where(inputs["can_copy"][..., None], names, PAD)
        names = repeat_per_sample(names, samples)
        names = ops.reshape(names, (names.shape[0], -1, names.shape[-1]))
        return (condition, names), (state, ops.zeros(names.shape))

    def step(self, condition: Any, tokens: Tensor, last: Any) -> tuple[Tensor, Any]:
        """`shares` [R, N, L] is the part of each word's probability that is due to this name."""
        (condition, names), (state, shares) = condition, last
        rows, own_words = names.shape[0], self.model.vocabulary_size
        copied = ops.where(names == tokens[:, None, None], shares, 0)
        by_slot = ops.sum(ops.reshape(copied, (rows, names.shape[1] // 2, -1)), axis=2)
        logits, state = self.model.step(condition, tokens, state, by_slot)

        going_on = ops.where(names[..., 1:] != PAD, copied[..., :-1], 0)
        free = ops.relu(1 - 1e-6 - ops.sum(going_on, axis=(1, 2)))[:, None] + _LEAST_FREE
        chosen = free * ops.softmax(ops.cast(logits, "float32"))
        of_names = ops.concatenate([chosen[:, own_words:, None], going_on], axis=2)
        places = ops.reshape(
            names + self.width * ops.arange(rows, dtype="int32")[:, None, None], (-1,)
        )
        probs = ops.scatter(places[:, None], ops.reshape(of_names, (-1,)), (rows * self.width,))
        probs = ops.reshape(probs, (rows, -1)) + _TINY
        # A wanted word that no slot holds goes where the model expects an unknown one.
        others = ops.tile(_UNKNOWN_SHARE * chosen[:, UNKNOWN, None], (1, self.width - own_words))
        probs += ops.concatenate([chosen[:, :own_words], others], axis=1)
        totals = ops.reshape(ops.take(ops.reshape(probs, (-1,)), places), names.shape)
        return ops.log(probs), (state, of_names / totals)
