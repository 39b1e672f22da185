"""Calibrated linear probes, fitted in closed form.

N photos, D feature width, G labels, F features of a logistic regression.
"""

from typing import NamedTuple

import numpy as np

_RIDGE = 3.0  # For features of length 1.


class Probe(NamedTuple):
    kernel: np.ndarray  # [D, G]
    bias: np.ndarray  # [G]
    held_out: np.ndarray  # [N, G]: each photo's chances, from a probe that never saw it


def fit_probe(pooled: np.ndarray, labels: np.ndarray, text_vectors: np.ndarray) -> Probe:
    """Ridge regression on `labels` [N, G], joined with each label's text vector [G, D].

    Ridge regression gives every photo's leave-one-out score exactly. A logistic regression on that
    score and the text vector's makes them a chance.
    """
    unit = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype("float32")
    labels, mean = labels.astype("float32"), unit.mean(axis=0)
    x, y, text_vectors = unit - mean, labels - labels.mean(axis=0), text_vectors.astype("float32")
    solved = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1], dtype="float32"), x.T)
    ridge, leverage = solved @ y, np.sum(x * solved.T, axis=1, keepdims=True)
    scores = np.stack([(x @ ridge - leverage * y) / (1 - leverage), x @ text_vectors.T])
    scales = scores.std(axis=1) + 1e-9
    features = np.stack([*(scores / scales[:, None]), np.ones_like(y)]).T
    weights = logistic_regression(features, labels.T)
    kernel = ridge * (weights[:, 0] / scales[0]) + text_vectors.T * (weights[:, 1] / scales[1])
    held_out = sigmoid(features @ weights[..., None])[..., 0].T
    return Probe(kernel, weights[:, 2] - mean @ kernel, held_out)


def logistic_regression(features: np.ndarray, labels: np.ndarray, l2: float = 0.1) -> np.ndarray:
    """Weights [G, F] for G problems at once, from `features` [G, N, F], by Newton's method."""
    features = np.ascontiguousarray(features)
    weights = np.zeros((len(features), features.shape[2], 1), features.dtype)
    penalty = l2 * np.eye(features.shape[2], dtype=features.dtype)
    for _ in range(14):
        chances = sigmoid(features @ weights)
        gradient = features.mT @ (chances - labels[..., None]) + l2 * weights
        hessian = features.mT @ (features * (chances * (1 - chances))) + penalty
        weights -= np.clip(np.linalg.solve(hessian, gradient), -2, 2)
    return weights[..., 0]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
