"""Runs a recurrent step over time."""

from typing import Any

import keras
from keras import ops, tree

from keras_stylecap.models.named_matmul import Kernels, Step, named_matmul


def unroll(step: Step, kernels: Kernels, constants: Any, inputs: Any, state: Any) -> Any:
    """Maps a nest of `inputs` [R, T, ...] to a nest of the step's outputs [R, T, ...], for any T.

    `step` must read no tensor or variable but its arguments, or that one would get no gradient.
    """
    arguments = (dict(kernels), constants, _swap_batch_and_time(inputs), state)
    if keras.backend.backend() == "tensorflow":
        from keras_stylecap.models.tensorflow_loop import loop

        return _swap_batch_and_time(loop(step, *arguments))
    return _swap_batch_and_time(_scan(step, *arguments))


def _scan(step: Step, kernels: Kernels, constants: Any, inputs: Any, state: Any) -> Any:
    matmul = named_matmul(kernels)
    return ops.scan(lambda last, given: step(matmul, constants, given, last)[::-1], state, inputs)[
        1
    ]


def _swap_batch_and_time(sequences: Any) -> Any:
    return tree.map_structure(lambda x: ops.swapaxes(x, 0, 1), sequences)
