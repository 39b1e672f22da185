"""Soft attention over a photo's regions.

B photos, S captions of each, R = B * S rows, K regions, A attention width, C region width.
"""

from typing import Any, NamedTuple

import keras
from keras import ops

from keras_stylecap.tensor import Tensor


class Memory(NamedTuple):
    """What attention needs of each photo. It is computed once, and shared by all its captions."""

    keys: Tensor  # [B, K, A]
    values: Tensor  # [B, K, C]
    mask: Tensor  # [B, K], true for a real region


def attended(weights: Tensor, by_region: Tensor) -> Tensor:
    """Each row's mean [R, N] of its photo's `by_region` [B, K, N], under `weights` [R, K]."""
    photos, regions, _ = ops.shape(by_region)
    means = ops.matmul(ops.reshape(weights, (photos, -1, regions)), by_region)
    return ops.reshape(means, (-1, by_region.shape[-1]))


class Attention(keras.layers.Layer):
    """Additive attention: `softmax_k(w . activation(W value_k + b + query))`."""

    def __init__(self, units: int, activation: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.activation = keras.activations.get(activation)

    def build(self, values_shape: tuple[int | None, ...]) -> None:
        self.key_kernel = self.add_weight((values_shape[-1], self.units), name="key_kernel")
        self.key_bias = self.add_weight((self.units,), "zeros", name="key_bias")
        self.score_kernel = self.add_weight((self.units, 1), name="score_kernel")

    def remember(self, values: Tensor, mask: Tensor) -> Memory:
        return Memory(ops.tensordot(values, self.key_kernel, 1) + self.key_bias, values, mask)

    def attend(self, memory: Memory, query: Tensor) -> tuple[Tensor, Tensor]:
        """The context [R, C] and the weights [R, K] for a projected `query` [R, A]."""
        photos, regions = ops.shape(memory.mask)
        query = ops.reshape(query, (photos, -1, 1, self.units))
        energy = self.activation(ops.expand_dims(memory.keys, 1) + query)
        scores = ops.cast(ops.sum(energy * self.score_kernel[:, 0], axis=-1), "float32")
        weights = ops.softmax(ops.where(ops.expand_dims(memory.mask, 1), scores, -1e9))
        weights = ops.cast(weights, self.compute_dtype)
        weights = ops.reshape(weights, (-1, regions))
        return attended(weights, memory.values), weights

    def get_config(self) -> dict[str, Any]:
        activation = keras.activations.serialize(self.activation)
        return {**super().get_config(), "units": self.units, "activation": activation}
