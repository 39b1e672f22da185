"""A recurrent step asks for each matmul by name, so that its loop can batch their gradients.

B photos, R rows, with each photo's rows adjacent.
"""

from collections.abc import Callable, Mapping
from typing import Any

from keras import ops

from keras_stylecap.core.tensor import Tensor

Kernels = Mapping[str, Tensor]
# Multiplies [R, I] by the kernel of that name. A step uses a name once at most.
NamedMatmul = Callable[[str, Tensor], Tensor]
# (matmul, constants, one step's inputs, state) -> (outputs, new state)
Step = Callable[[NamedMatmul, Any, Any, Any], tuple[Any, Any]]


def grouped_matmul(x: Tensor, kernel: Tensor) -> Tensor:
    """[R, I] times one kernel [I, O], or each row times its photo's kernel in [B, I, O]."""
    if len(kernel.shape) == 2:
        return ops.matmul(x, kernel)
    photos, inputs, outputs = ops.shape(kernel)
    return ops.reshape(ops.matmul(ops.reshape(x, (photos, -1, inputs)), kernel), (-1, outputs))


def named_matmul(kernels: Kernels) -> NamedMatmul:
    return lambda name, x: grouped_matmul(x, kernels[name])
