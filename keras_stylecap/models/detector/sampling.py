"""Picks the anchors and proposals that a loss is taken on.

Model Garden's sampler takes one photo at a time and draws from a global seed. This one takes a
batch and is given its noise, so that a run repeats and resumes.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector.boxes import BACKGROUND, OBJECT


class SampledBoxes(NamedTuple):
    """Each is [photos, count]. Objects come first, and places that nothing fills last."""

    index: Tensor
    is_object: Tensor
    is_real: Tensor


def max_foreground(count: int, object_share: float) -> int:
    return math.ceil(count * object_share)


def sample(match_type: Tensor, priority: Tensor, count: int, object_share: float) -> SampledBoxes:
    """Up to `object_share` objects and then background, each by `priority`, from 0 to 1."""
    count = min(count, match_type.shape[1])
    objects = tf.where(match_type == OBJECT, 1 + priority, 0.0)
    best, _ = tf.math.top_k(objects, max_foreground(count, object_share))
    chosen = (match_type == OBJECT) & (objects >= tf.reduce_min(best, axis=1, keepdims=True))
    rank = tf.where(chosen, 3 + priority, tf.where(match_type == BACKGROUND, 1 + priority, 0.0))
    rank, index = tf.math.top_k(rank, count)
    return SampledBoxes(index, rank >= 3, rank >= 1)


def gather_rows(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[b, index[b, n]]`."""
    return tf.gather(rows, index, batch_dims=1)
