"""Runs a function eagerly at first, and as a graph once that has become worth its tracing.

It uses two of TensorFlow's private settings, so check it when that pin moves.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.ops import control_flow_util_v2

from keras_stylecap.graph_ops import traced, traced_for_any_size

# Tracing costs as much as Python's overhead in some 40 calls, whatever the function's size. Who has
# made this many usually goes on.
HOT_CALLS = 10
_MOST_GRAPHS = 8


class TracedWhenHot:
    """Calls `function(*settings, *tensors)`, with a graph for each `settings` that keep coming.

    The graph has the eager run's kernels, so the results are the same to the bit.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._for = lru_cache(_MOST_GRAPHS)(
            lambda settings, _: _Graph(partial(function, *settings))
        )

    def __call__(self, settings: tuple[Hashable, ...], *tensors: Any) -> Any:
        absent = tuple(x is None for x in tf.nest.flatten(tensors))
        return self._for(settings, absent)(*tensors)


class _Graph:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._graph = function, traced_for_any_size(function)
        self._calls, self._tracing = count(), threading.Lock()

    def __call__(self, *tensors: Any) -> Any:
        with self._tracing:  # Other threads wait, or they would fight it for the interpreter.
            call = next(self._calls) if tf.executing_eagerly() else 0
            if call == HOT_CALLS:
                with _branches_as_functions():
                    return _call_as_written(self._graph, *tensors)
        if call < HOT_CALLS:
            return self._function(*tensors)
        return _call_as_written(self._graph, *tensors)


class TracedForAllCallers:
    """Runs for an eager caller just as within a graph, so that XLA compiles it once for both."""

    def __init__(self, function: Callable[..., Any], jit_compile: bool) -> None:
        self.graph = traced(function, jit_compile)
        self._from_a_graph = traced(lambda *arguments: self.graph(*arguments))

    def __call__(self, *arguments: Any) -> Any:
        if tf.executing_eagerly():
            return _call_as_written(self._from_a_graph, *arguments)
        return self.graph(*arguments)


@contextmanager
def _branches_as_functions() -> Iterator[None]:
    """A branch that is traced in here is prepared only if it is ever taken."""
    control_flow_util_v2._DISABLE_LOWER_USING_SWITCH_MERGE = True
    try:
        yield
    finally:
        control_flow_util_v2._DISABLE_LOWER_USING_SWITCH_MERGE = False


def _call_as_written(graph: Callable[..., Any], *arguments: Any) -> Any:
    state = context.context()
    before, state.function_call_options = state.function_call_options, _as_written()
    try:
        return graph(*arguments)
    finally:
        state.function_call_options = before


@lru_cache(1)
def _as_written() -> context.FunctionCallOptions:
    """Grappler would take seconds, and change the rounding. Its public switch is global."""
    config = context.context().config
    config.allow_soft_placement = True
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return context.FunctionCallOptions(config_proto=config)
