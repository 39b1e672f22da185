"""Layers that are built as they are made, and the arithmetic that the models share."""

import numpy as np
from keras import layers, ops

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor

# Of an LSTM's four gates. The shift is half of the forget gate's bias of 1.
_SCALE, _SHIFT = (0.5, 1.0, 0.5, 0.5), (0.0, 0.0, 0.0, 0.5)


def built(layer: layers.Layer, width: int) -> layers.Layer:
    layer.build((None, width))
    return layer


def dense(name: str, inputs: int, outputs: int, bias: bool = False) -> layers.Dense:
    return built(layers.Dense(outputs, use_bias=bias, name=name), inputs)


def apply_dense(layer: layers.Dense, x: Tensor) -> Tensor:
    """A dense layer on [B, N, ...] as one flat product, whose gradient is far cheaper."""
    y = ops.tensordot(x, layer.kernel, 1)
    return y + layer.bias if layer.use_bias else y


def lstm_update(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new hidden state and cell [R, H] from the summed inputs of the four gates [R, 4H]."""
    # sigmoid(x) = (tanh(x / 2) + 1) / 2. XLA runs one tanh of all the gates three times as fast.
    scale, shift = (ops.cast(np.repeat(x, cell.shape[-1]), gates.dtype) for x in (_SCALE, _SHIFT))
    write, new, read, forget = ops.split(ops.tanh(gates * scale + shift), 4, axis=-1)
    cell = (0.5 * forget + 0.5) * cell + (0.5 * write + 0.5) * new
    return (0.5 * read + 0.5) * ops.tanh(cell), cell


def repeat_per_sample(by_photo: Tensor, samples: int) -> Tensor:
    """From a row for each photo to `samples` rows for each."""
    return by_photo if samples == 1 else ops.repeat(by_photo, samples, axis=0)


def caption_rows(tokens: Tensor) -> tuple[Tensor, int]:
    """Tokens [B, N] or [B, S, N] as a row for each caption, and S."""
    if len(tokens.shape) == 2:
        return tokens, 1
    if (samples := tokens.shape[1]) is None:
        raise UsageError("With several captions of each photo, their number must be fixed.")
    return ops.reshape(tokens, (-1, ops.shape(tokens)[2])), samples


def caption_weights(sample_weight: Tensor, samples: int) -> Tensor:
    """A weight for each photo [B], or for each caption [B, S], as one for each row."""
    weights = ops.cast(sample_weight, "float32")
    if tuple(weights.shape[1:]) not in ((), (samples,), (None,)):
        raise UsageError("`sample_weight` needs one value for each photo or for each caption.")
    return repeat_per_sample(weights, samples) if len(weights.shape) == 1 else ops.ravel(weights)


def kernels_of(*dense_layers: layers.Dense) -> dict[str, Tensor]:
    return {layer.name: layer.kernel for layer in dense_layers}


def biases_of(*dense_layers: layers.Dense) -> dict[str, Tensor]:
    return {layer.name: layer.bias for layer in dense_layers}


def cross_entropy(
    logits: Tensor, targets: Tensor, smoothing: float, spread: int | None = None
) -> Tensor:
    """Keras's own takes smoothing only with one-hot targets, as large as the logits.

    The smoothing goes to the first `spread` classes. Default: all.
    """
    log_probs = ops.log_softmax(ops.cast(logits, "float32"))
    wanted = ops.take_along_axis(log_probs, ops.cast(targets, "int32")[..., None], axis=-1)[..., 0]
    if not smoothing:
        return -wanted
    return -(1 - smoothing) * wanted - smoothing * ops.mean(log_probs[..., :spread], -1)
