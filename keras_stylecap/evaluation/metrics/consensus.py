"""Consensus re-ranking (Devlin et al., 2015; Mao et al., 2015), which sees no reference.

A caption is as good as its CIDEr against the captions of the training photos nearest to its own.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from keras_stylecap.evaluation.metrics.accuracy import TextsByPhoto
from keras_stylecap.text.tokens import tokenize

NEIGHBOURS, CLOSEST_CAPTIONS = 60, 125
_ORDERS, _SIGMA = 4, 6

Gram = tuple[str, ...]


class PairwiseCider:
    """CIDEr-D between many captions at once. pycocoevalcap would take hours over so many pairs."""

    def __init__(self, corpus: TextsByPhoto) -> None:
        self._log_photos = math.log(len(corpus))
        self._photos_with = Counter(
            gram for texts in corpus for gram in {g for text in texts for g in _grams(text)}
        )

    def __call__(self, captions: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """[captions, others], on the x100 scale."""
        grams = dict.fromkeys(gram for text in captions for gram in _grams(text))
        columns = {gram: column for column, gram in enumerate(grams)}
        ours, our_norms, our_lengths = self._vectors(captions, columns)
        theirs, their_norms, their_lengths = self._vectors(others, columns)
        of_order = np.eye(_ORDERS)[[len(gram) - 1 for gram in columns]].reshape(-1, _ORDERS)
        shared = (np.minimum(ours[:, None], theirs) * theirs) @ of_order
        cosines = shared / np.maximum(our_norms[:, None] * their_norms, 1e-12)
        gaps = our_lengths[:, None] - their_lengths
        return np.asarray(1000 * cosines.mean(axis=-1) * np.exp(-(gaps**2) / (2 * _SIGMA**2)))

    def _vectors(self, texts: Sequence[str], columns: dict[Gram, int]) -> tuple[np.ndarray, ...]:
        """The weights of the n-grams in `columns`, each order's norm, and the count of bigrams."""
        weights, squares = np.zeros((len(texts), len(columns))), np.zeros((len(texts), _ORDERS))
        for row, text in enumerate(texts):
            for gram, count in _grams(text).items():
                weight = count * (self._log_photos - math.log(self._photos_with.get(gram, 1)))
                squares[row, len(gram) - 1] += weight**2
                if gram in columns:
                    weights[row, columns[gram]] = weight
        return weights, np.sqrt(squares), np.array([max(len(tokenize(x)) - 1, 0) for x in texts])


def by_consensus(
    captions: TextsByPhoto,
    features: np.ndarray,
    training: TextsByPhoto,
    training_features: np.ndarray,
    neighbours: int = NEIGHBOURS,
) -> list[list[str]]:
    """Each photo's captions, best first. The features are one vector for each photo."""
    similarity, ranked = PairwiseCider(training), []
    squared_norms = np.square(training_features).sum(axis=1)
    for texts, own in zip(captions, features, strict=True):
        nearest = np.argsort(squared_norms - 2 * training_features @ own, kind="stable")
        pool = [text for photo in nearest[:neighbours] for text in training[photo]]
        scores = np.sort(similarity(texts, pool))[:, -CLOSEST_CAPTIONS:].sum(axis=1)
        ranked.append([texts[place] for place in np.argsort(-scores, kind="stable")])
    return ranked


def _grams(text: str) -> Counter[Gram]:
    words, orders = tuple(tokenize(text)), range(1, _ORDERS + 1)
    return Counter(words[i : i + n] for n in orders for i in range(len(words) - n + 1))
