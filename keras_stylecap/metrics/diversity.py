"""How different a photo's captions are."""

from collections.abc import Sequence
from statistics import fmean

from keras_stylecap.text.tokens import tokenize


def distinct_share(captions: Sequence[Sequence[str]], asked: int) -> float:
    """Different captions among each photo's first `asked`, in percent of `asked`."""
    return 100 * fmean(len(set(texts[:asked])) / asked for texts in captions)


def div_n(captions: Sequence[Sequence[str]], order: int) -> float:
    """A photo's different n-grams over all the words of its captions, averaged over photos."""
    ratios = []
    for texts in captions:
        sentences = [tuple(tokenize(text)) for text in texts]
        grams = {s[i : i + order] for s in sentences for i in range(len(s) - order + 1)}
        ratios.append(len(grams) / max(sum(map(len, sentences)), 1))
    return fmean(ratios)
