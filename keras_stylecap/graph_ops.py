"""Lists, sets, loops and errors in TensorFlow ops, for code that runs eagerly and in an export."""

from collections.abc import Callable
from functools import cache
from typing import Any

import tensorflow as tf

from keras_stylecap.core.runtime import quietly
from keras_stylecap.core.tensor import Tensor


def traced(function: Callable[..., Any], jit_compile: bool = False) -> Any:
    return tf.function(function, autograph=False, jit_compile=jit_compile)


@cache
def start_xla() -> None:
    """XLA announces its first compilation, whatever the log level."""
    with quietly():
        traced(tf.negative, jit_compile=True)(tf.ones(()))


def traced_for_any_size(function: Callable[..., Any]) -> Callable[..., Any]:
    """For many small ops, which Python would spend most of a caption's time on."""
    graph: Callable[..., Any] = tf.function(function, autograph=False, reduce_retracing=True)
    return graph


def traced_in_graphs(function: Callable[..., Any]) -> Callable[..., Any]:
    """An export stores `function` once for all its callers. Python runs it with no tracing."""
    graph = traced(function)
    return lambda *arguments: (function if tf.executing_eagerly() else graph)(*arguments)


def attempt(work: Callable[[Tensor], Tensor], argument: Tensor, fallback: Tensor) -> Tensor:
    """`work(argument)`, or `fallback` if it fails. Only tf.data can catch an op's error."""
    result = tf.data.Dataset.from_tensors(argument).map(work).ignore_errors()
    return result.concatenate(tf.data.Dataset.from_tensors(fallback)).take(1).get_single_element()


def loop(condition: Callable[..., Tensor], body: Callable[..., Any], *start: Any) -> Any:
    """A `while` whose state can change in length, but not in rank or in its other dimensions."""
    return tf.while_loop(condition, body, tf.nest.map_structure(_of_unknown_length, start))


def _of_unknown_length(value: Tensor) -> Tensor:
    """Slices from a zero that Grappler cannot fold, or it would fix the length for every turn."""
    value = tf.convert_to_tensor(value)
    if tf.executing_eagerly() or not value.shape.rank:
        return value
    return value[tf.random.uniform([], 0, 1, tf.int32) :]


def index_in(keys: Tensor, queries: Tensor) -> Tensor:
    """Each query's index among the distinct `keys`, or -1."""
    count = tf.size(keys)
    indices = tf.unique(tf.concat([keys, tf.reshape(queries, [-1])], 0)).idx[count:]
    return tf.reshape(tf.where(indices < count, indices, -1), tf.shape(queries))


def is_among(keys: Tensor, queries: Tensor) -> Tensor:
    return index_in(distinct(keys), queries) >= 0


def distinct(values: Tensor) -> Tensor:
    return tf.unique(values).y


def is_first(values: Tensor) -> Tensor:
    """True where a value has not come before."""
    kinds, kind = tf.unique(values)
    indices = tf.range(tf.size(values))
    return tf.gather(tf.math.unsorted_segment_min(indices, kind, tf.size(kinds)), kind) == indices


def count(flags: Tensor, axis: int | None = None) -> Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.int32), axis)


def pad_or_cut(rows: Tensor, length: Tensor) -> Tensor:
    """Cut to `length` rows, or padded with zeros or empty strings."""
    rows = rows[:length]
    filler = tf.zeros(tf.concat([[length - tf.shape(rows)[0]], tf.shape(rows)[1:]], 0), rows.dtype)
    known = length if isinstance(length, int) else None
    return tf.ensure_shape(tf.concat([rows, filler], 0), [known, *rows.shape[1:]])


def split_all(texts: Tensor, separators: str) -> Tensor:
    """The parts of all `texts` that are not empty, in one list."""
    return tf.raw_ops.StringSplit(input=tf.reshape(texts, [-1]), delimiter=separators).values


def first_error(*checks: tuple[Tensor, Tensor]) -> Tensor:
    """The message of the first `(failed, message)` that failed, or an empty string."""
    error = tf.constant("")
    for failed, message in reversed(checks):
        error = tf.where(failed, message, error)
    return error
