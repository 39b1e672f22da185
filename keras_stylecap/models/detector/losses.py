"""The terms of Eq. 1. Each is a mean over the regions that count, and 0 where none does."""

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor


def count(counted: Tensor) -> Tensor:
    return tf.reduce_sum(tf.cast(counted, tf.float32))


def mean_over(losses: Tensor, counted: Tensor) -> Tensor:
    return tf.reduce_sum(tf.where(counted, losses, 0.0)) / tf.maximum(count(counted), 1)


def box_loss(deltas: Tensor, wanted: Tensor, is_object: Tensor, width: float) -> Tensor:
    """Smooth L1, summed over an object's four deltas: quadratic up to `width`, linear beyond."""
    wanted = tf.where(is_object[..., None], wanted, tf.stop_gradient(deltas))
    return 4 / width * keras.losses.huber(wanted, deltas, width)


def balanced_weights(counts: np.ndarray, balance: float) -> np.ndarray:
    """One over each attribute's effective number of examples (Cui et al., 2019), with mean 1.

    An attribute with no example has no positive to weigh, and stays out of that mean.
    """
    seen = counts > 0
    weights = seen * (1 - balance) / (1 - balance ** np.maximum(counts, 1))
    return np.asarray(weights / (weights[seen].mean() if seen.any() else 1), "float32")


def _has_attribute(labels: Tensor) -> Tensor:
    return tf.reduce_any(labels > 0, axis=-1)


def _is_labelled(labels: Tensor) -> Tensor:
    return tf.reduce_any(labels >= 0, axis=-1)


def attribute_loss_by_region(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The authors' sigmoid cross-entropy, for `labels` of 1, 0 or `UNKNOWN`.

    A region weighs the sum of its attributes' weights, so one that has none does not count.
    """
    known, positive = tf.cast(labels >= 0, tf.float32), tf.cast(labels > 0, tf.float32)
    missed = tf.reduce_mean(known * tf.nn.sigmoid_cross_entropy_with_logits(positive, logits), -1)
    weight = tf.reduce_sum(positive * weights, axis=-1)
    return mean_over(weight * missed, _has_attribute(labels))


def attribute_loss_by_label(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Ours: only a positive label is weighted, by how much rarer it is than the commonest.

    A region that was labelled and given no attribute counts, as the negative example that it is.
    """
    known, positive = tf.cast(labels >= 0, tf.float32), tf.cast(labels > 0, tf.float32)
    rarity = weights / tf.reduce_min(tf.where(weights > 0, weights, np.inf))
    missed = known * tf.nn.weighted_cross_entropy_with_logits(positive, logits, rarity)
    return mean_over(tf.reduce_mean(missed, axis=-1), _is_labelled(labels))


ATTRIBUTE_LOSSES = {"region": attribute_loss_by_region, "label": attribute_loss_by_label}
COUNTED_REGIONS = {"region": _has_attribute, "label": _is_labelled}
