"""A loop over time with its own backward pass, which is several times faster than TensorFlow's.

TensorFlow's keeps a copy of each kernel for every step, and adds up its gradient step by step.
This one keeps only the states and the products' results. Going back, it replays the cheap rest of
each step. A kernel's gradient is then one large product over all steps.

B photos, R rows, T steps.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow import nest

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.products import Kernels, product
from keras_stylecap.models.unroll import Step


def loop(step: Step, kernels: Kernels, fixed: Any, inputs: Any, state: Any) -> Any:
    """`unroll`, with time as the first axis."""

    @tf.custom_gradient
    def run(kernels: Kernels, fixed: Any, inputs: Any, state: Any) -> Any:
        def advance(given: Any, last: Any) -> tuple[Any, Any]:
            results = {}

            def times(name: str, x: Tensor) -> Tensor:
                results[name] = product(x, kernels[name])
                return results[name]

            outputs, new = step(times, fixed, given, last)
            return (outputs, last, results), new

        (outputs, states, results), _ = _scan(advance, inputs, state)

        def backward(*flat: Tensor) -> Any:
            history = (inputs, states, results, nest.pack_sequence_as(outputs, flat))
            return _backward(step, kernels, fixed, state, history)

        return outputs, backward

    return run(*nest.map_structure(tf.convert_to_tensor, (kernels, fixed, inputs, state)))


def _backward(step: Step, kernels: Kernels, fixed: Any, state: Any, history: Any) -> Any:
    """The gradients of `loop`'s four arguments."""
    # Transposed in the loop, a kernel would halve its product's speed.
    transposed = {name: tf.linalg.matrix_transpose(kernel) for name, kernel in kernels.items()}
    learned = [x for x in nest.flatten(fixed) if x.dtype.is_floating]

    def retreat(then: Any, later: Any) -> tuple[Any, Any]:
        (given, last, results, d_outputs), (d_new, d_learned) = then, later
        factors = {}

        def replay(name: str, x: Tensor) -> Tensor:
            def backward(d_result: Tensor) -> Tensor:
                factors[name] = (x, d_result)
                return product(d_result, transposed[name])

            return tf.custom_gradient(lambda _: (tf.identity(results[name]), backward))(x)

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources := (given, last, learned))
            found = step(replay, fixed, given, last)
        d_given, d_last, d_own = tape.gradient(
            nest.flatten(found), sources, nest.flatten((d_outputs, d_new)), "zero"
        )
        return (d_given, factors), (d_last, nest.map_structure(tf.add, d_learned, d_own))

    zeros = nest.map_structure(tf.zeros_like, (state, learned))
    (d_inputs, factors), (d_state, d_learned) = _scan(retreat, history, zeros, backwards=True)
    d_kernels = {name: _kernel_gradient(kernels[name], *factors[name]) for name in kernels}
    d_fixed = [d_learned.pop(0) if x.dtype.is_floating else None for x in nest.flatten(fixed)]
    return d_kernels, nest.pack_sequence_as(fixed, d_fixed), d_inputs, d_state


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

    sample, _ = step(at(0), carry)  # For its shapes. A graph never runs it.
    arrays = nest.map_structure(
        lambda x: tf.TensorArray(x.dtype, steps, element_shape=x.shape), sample
    )
    _, arrays, carry = tf.while_loop(
        lambda done, *_: done < steps, body, (0, arrays, carry), maximum_iterations=steps
    )
    return nest.map_structure(lambda array: array.stack(), arrays), carry
