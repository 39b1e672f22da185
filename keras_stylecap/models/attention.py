"""Soft attention over a photo's regions.

B photos, S captions of each, R = B * S rows, K regions, A attention width.
"""

from typing import Any, NamedTuple

import keras
from keras import ops

from keras_stylecap.core.tensor import Tensor


class AttentionCache(NamedTuple):
    """The projected regions, which all steps and all captions of a photo share."""

    keys: Tensor  # [B, K, A]
    mask: Tensor  # [B, K], true for a real region
    score: Tensor  # [A, 1]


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

    def compute_cache(self, values: Tensor, mask: Tensor) -> AttentionCache:
        keys = ops.tensordot(values, self.key_kernel, 1) + self.key_bias
        return AttentionCache(keys, mask, self.score_kernel)

    def compute_weights(self, cache: AttentionCache, query: Tensor) -> Tensor:
        """The weights [R, K] for a projected `query` [R, A]."""
        photos, regions = ops.shape(cache.mask)
        query = ops.reshape(query, (photos, -1, 1, self.units))
        energy = self.activation(ops.expand_dims(cache.keys, 1) + query)
        scores = ops.matmul(ops.reshape(energy, (-1, self.units)), cache.score)
        scores = ops.cast(ops.reshape(scores, (photos, -1, regions)), "float32")
        weights = ops.softmax(ops.where(ops.expand_dims(cache.mask, 1), scores, -1e9))
        return ops.reshape(ops.cast(weights, self.compute_dtype), (-1, regions))

    def get_config(self) -> dict[str, Any]:
        activation = keras.activations.serialize(self.activation)
        return {**super().get_config(), "units": self.units, "activation": activation}
