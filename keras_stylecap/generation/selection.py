"""Picks a few captions from many candidates."""

from collections.abc import Mapping
from itertools import pairwise

Words = tuple[str, ...]


def select(scores: Mapping[Words, float], n: int, overlap_penalty: float) -> dict[Words, float]:
    """The `n` best, best first, each less the penalty times its overlap with those before it.

    The overlap is the share of a caption's word pairs that have been used. It can only grow as
    captions are picked, so the penalised scores come out in order.
    """
    pairs: dict[Words, set[Words]] = {words: set(pairwise(words)) or {words} for words in scores}
    used: set[Words] = set()

    def worth(words: Words) -> float:
        return scores[words] - overlap_penalty * len(pairs[words] & used) / len(pairs[words])

    picked: dict[Words, float] = {}
    while pairs and len(picked) < n:
        best = max(pairs, key=worth)
        picked[best] = worth(best)
        used.update(pairs.pop(best))
    return picked
