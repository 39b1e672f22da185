"""Runs a recurrent step over time."""

from collections.abc import Callable, Sequence

import keras

from keras_stylecap.tensor import Tensor

Step = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, Sequence[Tensor]]]


class _Cell(keras.layers.Layer):
    def __init__(self, step: Step, state: Sequence[Tensor], dtype: str) -> None:
        super().__init__(dtype=dtype)
        self.step = step
        self.state_size = [part.shape[-1] for part in state]
        self.built = True

    def call(self, inputs: Tensor, state: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        output, state = self.step(inputs, state)
        return output, list(state)


def unroll(step: Step, inputs: Tensor, state: Sequence[Tensor]) -> Tensor:
    """Maps `inputs` [B, T, ...] to the step's outputs [B, T, ...], for any T.

    `keras.ops.scan` sets no bound on its loop, so XLA cannot differentiate it on TensorFlow.
    """
    # These layers are made at each call, when the global policy may not be the model's.
    dtype = keras.backend.standardize_dtype(inputs.dtype)
    loop = keras.layers.RNN(_Cell(step, state, dtype), return_sequences=True, dtype=dtype)
    return loop(inputs, initial_state=list(state))
