"""Runs a recurrent step over time."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops, tree

from keras_stylecap.models.products import Kernels, Times, multiplier

# From `times`, what is fixed, one step's inputs and the state, to its outputs and the new state.
Step = Callable[[Times, Any, Any, Any], tuple[Any, Any]]


def unroll(step: Step, kernels: Kernels, fixed: Any, inputs: Any, state: Any) -> Any:
    """Maps a nest of `inputs` [R, T, ...] to a nest of the step's outputs [R, T, ...], for any T.

    `step` must read no tensor or variable but its arguments, or that one would get no gradient.
    """
    arguments = (dict(kernels), fixed, _swapped(inputs), state)
    if keras.backend.backend() == "tensorflow":
        from keras_stylecap.models.tensorflow_loop import loop

        return _swapped(loop(step, *arguments))
    return _swapped(_scan(step, *arguments))


def _scan(step: Step, kernels: Kernels, fixed: Any, inputs: Any, state: Any) -> Any:
    times = multiplier(kernels)
    return ops.scan(lambda last, given: step(times, fixed, given, last)[::-1], state, inputs)[1]


def _swapped(sequences: Any) -> Any:
    return tree.map_structure(lambda x: ops.swapaxes(x, 0, 1), sequences)
