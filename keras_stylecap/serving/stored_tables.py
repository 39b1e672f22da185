"""Keeps large constants out of an export's graph."""

from typing import Any

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import traced

_LARGE = 10_000  # Elements.


class StoredTables:
    """Stores each large table of floats that a signature captures as a variable, once for all.

    A server keeps several copies of a graph's constants, and only one of a variable.
    """

    def __init__(self) -> None:
        self._variables: dict[Any, tf.Variable] = {}

    def read_by(self, signature: Any) -> Any:
        """A concrete function like `signature`, which must not be used afterwards."""
        signature.set_external_captures([self._stored(x) for x in signature.captured_inputs])
        _, specs = signature.structured_input_signature
        return traced(lambda **inputs: signature(**inputs)).get_concrete_function(**specs)

    def _stored(self, captured: Tensor) -> Any:
        if not captured.dtype.is_floating or captured.shape.num_elements() < _LARGE:
            return captured
        if captured.ref() not in self._variables:
            self._variables[captured.ref()] = tf.Variable(captured, trainable=False)
        return self._variables[captured.ref()].read_value
