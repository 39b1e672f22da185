"""A loop over time with its own backward pass, which is several times faster than TensorFlow's.

TensorFlow's keeps a copy of each kernel for every step, and adds up its gradient step by step.
This one keeps only the states and the matmuls' results, and recomputes the cheap rest of each step
in the backward pass. A kernel's gradient is then one large matmul over all steps.

B photos, R rows, T steps.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow import nest

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.named_matmul import Kernels, Step, grouped_matmul


def loop(step: Step, kernels: Kernels, constants: Any, inputs: Any, state: Any) -> Any:
    """`unroll`, with time as the first axis."""

    @tf.custom_gradient
    def run(kernels: Kernels, constants: Any, inputs: Any, state: Any) -> Any:
        def forward_step(given: Any, last: Any) -> tuple[Any, Any]:
            results = {}

            def matmul(name: str, x: Tensor) -> Tensor:
                results[name] = grouped_matmul(x, kernels[name])
                return results[name]

            outputs, new = step(matmul, constants, given, last)
            return (outputs, last, results), new

        (outputs, states, results), _ = _scan(forward_step, inputs, state)

        def backward(*flat: Tensor) -> Any:
            history = (inputs, states, results, nest.pack_sequence_as(outputs, flat))
            return _backward(step, kernels, constants, state, history)

        return outputs, backward

    return run(*nest.map_structure(tf.convert_to_tensor, (kernels, constants, inputs, state)))


def _backward(step: Step, kernels: Kernels, constants: Any, state: Any, history: Any) -> Any:
    """The gradients of `loop`'s four arguments."""
    # Transposed once here: inside the loop, it would halve the speed of each matmul.
    transposed = {name: tf.linalg.matrix_transpose(kernel) for name, kernel in kernels.items()}
    learned = [x for x in nest.flatten(constants) if x.dtype.is_floating]

    def backward_step(saved: Any, carry: Any) -> tuple[Any, Any]:
        (given, last, results, d_outputs), (d_new, d_learned) = saved, carry
        factors = {}

        def replay(name: str, x: Tensor) -> Tensor:
            def backward(d_result: Tensor) -> Tensor:
                factors[name] = (x, d_result)
                return grouped_matmul(d_result, transposed[name])

            return tf.custom_gradient(lambda _: (tf.identity(results[name]), backward))(x)

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources := (given, last, learned))
            found = step(replay, constants, given, last)
        d_given, d_last, d_own = tape.gradient(
            nest.flatten(found), sources, nest.flatten((d_outputs, d_new)), "zero"
        )
        return (d_given, factors), (d_last, nest.map_structure(tf.add, d_learned, d_own))

    zeros = nest.map_structure(tf.zeros_like, (state, learned))
    (d_inputs, factors), (d_state, d_learned) = _scan(backward_step, history, zeros, backwards=True)
    d_kernels = {name: _kernel_gradient(kernels[name], *factors[name]) for name in kernels}
    d_constants = [
        d_learned.pop(0) if x.dtype.is_floating else None for x in nest.flatten(constants)
    ]
    return d_kernels, nest.pack_sequence_as(constants, d_constants), d_inputs, d_state


def _kernel_gradient(kernel: Tensor, x: Tensor, d_result: Tensor) -> Tensor:
    """From all steps' inputs [T, R, I], and the gradients [T, R, O] of their results."""

    def rows(y: Tensor) -> Tensor:
        if kernel.shape.rank == 2:
            return tf.reshape(y, (-1, tf.shape(y)[-1]))
        return tf.reshape(tf.transpose(y, (1, 0, 2)), (tf.shape(kernel)[0], -1, tf.shape(y)[-1]))

    return tf.ensure_shape(tf.matmul(rows(x), rows(d_result), transpose_a=True), kernel.shape)


def _scan(
    step: Callable[[Any, Any], tuple[Any, Any]], inputs: Any, carry: Any, backwards: bool = False
) -> tuple[Any, Any]:
    """The stacked outputs, and the last carry. Keras's `scan` wants both to have one shape."""
    steps = tf.shape(nest.flatten(inputs)[0])[0]

    def at(index: Tensor | int) -> Any:
        return nest.map_structure(lambda x: tf.gather(x, index), inputs)

    def body(done: Tensor, arrays: Any, last: Any) -> Any:
        index = steps - 1 - done if backwards else done
        outputs, new = step(at(index), last)
        arrays = nest.map_structure(lambda array, x: array.write(index, x), arrays, outputs)
        new = nest.map_structure(lambda x, old: tf.ensure_shape(x, old.shape), new, last)
        return done + 1, arrays, new

    sample, _ = step(at(0), carry)  # Only for the output shapes; a graph prunes it.
    arrays = nest.map_structure(
        lambda x: tf.TensorArray(x.dtype, steps, element_shape=x.shape), sample
    )
    _, arrays, carry = tf.while_loop(
        lambda done, *_: done < steps, body, (0, arrays, carry), maximum_iterations=steps
    )
    return nest.map_structure(lambda array: array.stack(), arrays), carry
