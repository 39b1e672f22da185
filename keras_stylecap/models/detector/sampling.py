"""Picks the anchors and proposals that a loss is taken on.

Model Garden's sampler takes one photo at a time and draws from a global seed. This one takes a
batch and is given its noise, so that a run repeats and resumes.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector.boxes import BACKGROUND, OBJECT


class Sample(NamedTuple):
    """Each is [photos, count]. Objects come first, and places that nothing fills last."""

    index: Tensor
    is_object: Tensor
    is_real: Tensor


def most_objects(count: int, object_share: float) -> int:
    return math.ceil(count * object_share)


def sample(verdict: Tensor, priority: Tensor, count: int, object_share: float) -> Sample:
    """Up to `object_share` objects and then background, each by `priority`, from 0 to 1."""
    count = min(count, verdict.shape[1])
    objects = tf.where(verdict == OBJECT, 1 + priority, 0.0)
    best, _ = tf.math.top_k(objects, most_objects(count, object_share))
    chosen = (verdict == OBJECT) & (objects >= tf.reduce_min(best, axis=1, keepdims=True))
    rank = tf.where(chosen, 3 + priority, tf.where(verdict == BACKGROUND, 1 + priority, 0.0))
    rank, index = tf.math.top_k(rank, count)
    return Sample(index, rank >= 3, rank >= 1)


def picked(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[b, index[b, n]]`."""
    return tf.gather(rows, index, batch_dims=1)
