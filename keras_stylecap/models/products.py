"""The matrix products of a recurrent step. It asks for them by name, so its loop can plan them.

B photos, R rows, which go photo by photo.
"""

from collections.abc import Callable, Mapping

from keras import ops

from keras_stylecap.core.tensor import Tensor

Kernels = Mapping[str, Tensor]
# Multiplies [R, I] by the kernel of that name. A step uses a name once at most.
Times = Callable[[str, Tensor], Tensor]


def product(x: Tensor, kernel: Tensor) -> Tensor:
    """[R, I] times one kernel [I, O], or each row times its photo's kernel in [B, I, O]."""
    if len(kernel.shape) == 2:
        return ops.matmul(x, kernel)
    photos, inputs, outputs = ops.shape(kernel)
    return ops.reshape(ops.matmul(ops.reshape(x, (photos, -1, inputs)), kernel), (-1, outputs))


def multiplier(kernels: Kernels) -> Times:
    return lambda name, x: product(x, kernels[name])
