"""The two rules that choose which adjective goes into a training caption."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from keras_stylecap.text.augmentation import Insertion, Pair


class AdjectiveRule(Protocol):
    def __call__(self, photo: Path, candidates: Sequence[Insertion]) -> Insertion: ...


class RandomRule:
    """The paper's rule: any noun, then any adjective that was seen with it."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, photo: Path, candidates: Sequence[Insertion]) -> Insertion:
        position = self.rng.choice(sorted({candidate.position for candidate in candidates}))
        here = [candidate for candidate in candidates if candidate.position == position]
        return here[self.rng.integers(len(here))]


class PhotoRule:
    """Ours: the pair that agrees best with the photo.

    Raw similarity mostly measures the noun and the wording. So a pair stands for the direction
    from "dog" to "muddy dog", and its similarity is centred and scaled over the photos that have
    the noun: is this dog muddier than dogs usually are?

    Args:
        photos: Each photo's pooled vector.
        groups: The noun groups that each photo's captions name.
        priors: The pairs, each with a number that is added to its standardised similarity.
        embed: Maps phrases to vectors in the photos' space.
    """

    def __init__(
        self,
        photos: Mapping[Path, np.ndarray],
        groups: Mapping[Path, set[str]],
        priors: Mapping[Pair, float],
        embed: Callable[[list[str]], np.ndarray],
    ) -> None:
        self.rows = {photo: row for row, photo in enumerate(photos)}
        self.columns = {pair: column for column, pair in enumerate(priors)}
        phrases = [*map(" ".join, priors), *sorted({pair.group for pair in priors})]
        vectors = dict(zip(phrases, _unit(embed(phrases)), strict=True))
        directions = np.array([vectors[" ".join(pair)] - vectors[pair.group] for pair in priors])
        self.scores = _unit(np.array([*photos.values()], "float32")) @ directions.T
        for pair, column in self.columns.items():
            peers = self.scores[[pair.group in groups[photo] for photo in photos], column]
            if len(peers):
                centred = self.scores[:, column] - peers.mean()
                self.scores[:, column] = centred / (peers.std() + 1e-6) + priors[pair]

    def __call__(self, photo: Path, candidates: Sequence[Insertion]) -> Insertion:
        return max(candidates, key=lambda candidate: self.score(photo, candidate.pair))

    def score(self, photo: Path, pair: Pair) -> float:
        return float(self.scores[self.rows[photo], self.columns[pair]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.divide(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
