"""Checks inputs that index a table. Out of range, a one-hot or a GPU's lookup just gives zeros."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor


def check_indices(inputs: Mapping[str, Any], ranges: Mapping[str, range]) -> None:
    """Raises now if the values are known, or else when TensorFlow's graph runs, unless in XLA."""
    for name in sorted(ranges.keys() & inputs.keys()):
        allowed = ranges[name]
        message = f"`{name}` must be from {allowed.start} to {allowed.stop - 1}, and has"
        try:
            values = np.asarray(inputs[name])
        except (NotImplementedError, TypeError, ValueError):  # Each backend's for a traced tensor.
            _assert_in_graph(inputs[name], allowed, message)
            continue
        if (wrong := values[_is_outside(values, allowed)]).size:
            raise UsageError(f"{message} {wrong[0]}.")


def nan_if_outside(loss: Tensor, inputs: Mapping[str, Any], ranges: Mapping[str, range]) -> Tensor:
    """For XLA, which cannot raise. Such a batch has no gradient, and shows in the loss."""
    for name in sorted(ranges.keys() & inputs.keys()):
        loss = ops.where(ops.any(_is_outside(inputs[name], ranges[name])), np.nan, loss)
    return loss


def _is_outside(values: Tensor, allowed: range) -> Tensor:
    return (values < allowed.start) | (values >= allowed.stop)


def _assert_in_graph(values: Tensor, allowed: range, message: str) -> None:
    if keras.backend.backend() != "tensorflow":
        return
    import tensorflow as tf

    if tf.is_symbolic_tensor(values) and not tf.__internal__.get_enclosing_xla_context():
        is_outside = _is_outside(tf.cast(values, tf.int64), allowed)
        tf.debugging.Assert(~tf.reduce_any(is_outside), [message, values[is_outside]])
