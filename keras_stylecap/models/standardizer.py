"""Gives each channel of an encoder's features zero mean and unit variance."""

import keras
import numpy as np

from keras_stylecap.core.tensor import Tensor


class Standardizer(keras.layers.Layer):
    """The identity until `adapt` is called.

    Unlike batch normalisation, one photo's result never depends on the others in its batch.
    """

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.mean = self.add_weight(input_shape[-1:], "zeros", trainable=False, name="mean")
        self.std = self.add_weight(input_shape[-1:], "ones", trainable=False, name="std")

    def adapt(self, features: np.ndarray) -> None:
        rows = features.reshape(-1, features.shape[-1])
        self.mean.assign(rows.mean(axis=0, dtype="float64").astype("float32"))
        # The floor keeps a channel that is nearly dead in the sample from exploding elsewhere.
        std = rows.std(axis=0)
        self.std.assign(np.maximum(std, 0.1 * std.mean() + 1e-3))

    def call(self, features: Tensor) -> Tensor:
        return (features - self.mean) * (1 / self.std)
