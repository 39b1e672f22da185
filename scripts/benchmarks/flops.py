"""How much of the machine our matrix products use."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
import torch
from tensorflow.python.framework import op_callbacks

from benchmarks.timing import GRAPH, OURS, TORCH, Race, race


def count_flops(eager_work: Callable[[], object]) -> float:
    """The multiplications and additions in the matrix products that the work runs."""
    counts = []

    def count(kind: str, inputs: Any, attributes: Any, outputs: Any, *_: Any, **__: Any) -> None:
        if kind in ("MatMul", "BatchMatMulV2"):
            inner = math.prod(inputs[0].shape[-2:]) / outputs[0].shape[-2]
            counts.append(2 * inner * math.prod(outputs[0].shape))

    op_callbacks.add_op_callback(count)
    try:
        eager_work()
    finally:
        op_callbacks.remove_op_callback(count)
    return sum(counts)


def large_product(side: int, repeats: int) -> Race:
    """Each library's ceiling. That much of another race's ratio is none of our doing."""
    matrix = np.random.default_rng(0).standard_normal((side, side), "float32")
    ours, theirs = tf.constant(matrix), torch.tensor(matrix)
    rivals: dict[str, Callable[[], object]] = {
        name: partial(tf.function(tf.matmul, jit_compile=xla), ours, ours)
        for name, xla in ((OURS, True), (GRAPH, False))
    }
    rivals[TORCH] = partial(torch.matmul, theirs, theirs)
    return race(f"One product of {side:,} x {side:,}", rivals, repeats, 2 * side**3)
