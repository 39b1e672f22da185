"""Layers that are built as they are made, and the arithmetic that the models share."""

import keras
from keras import layers, ops

from keras_stylecap.tensor import Tensor


def built(layer: layers.Layer, width: int) -> layers.Layer:
    layer.build((None, width))
    return layer


def dense(name: str, inputs: int, outputs: int, bias: bool = False) -> layers.Dense:
    return built(layers.Dense(outputs, use_bias=bias, name=name), inputs)


def embedding(name: str, count: int, width: int) -> layers.Embedding:
    initializer = keras.initializers.RandomUniform(-0.1, 0.1)
    return built(layers.Embedding(count, width, initializer, name=name), 1)


def rowwise(layer: layers.Dense, x: Tensor) -> Tensor:
    """A dense layer on [B, N, ...] as one flat product, whose gradient is far cheaper."""
    y = ops.tensordot(x, layer.kernel, 1)
    return y + layer.bias if layer.use_bias else y


def lstm_update(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new hidden state and cell [R, H] from the summed inputs of the four gates [R, 4H]."""
    write, new, read, forget = ops.split(gates, 4, axis=-1)
    cell = ops.sigmoid(forget + 1) * cell + ops.sigmoid(write) * ops.tanh(new)
    return ops.sigmoid(read) * ops.tanh(cell), cell


def for_samples(by_photo: Tensor, samples: int) -> Tensor:
    """From a row for each photo to `samples` rows for each."""
    return by_photo if samples == 1 else ops.repeat(by_photo, samples, axis=0)


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Keras's own takes smoothing only with one-hot targets, as large as the logits."""
    log_probs = ops.log_softmax(ops.cast(logits, "float32"))
    wanted = ops.take_along_axis(log_probs, ops.cast(targets, "int32")[..., None], axis=-1)[..., 0]
    return -(1 - smoothing) * wanted - smoothing * ops.mean(log_probs, -1) if smoothing else -wanted
