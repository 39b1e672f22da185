"""How different a photo's captions are."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from keras_stylecap.evaluation.metrics.accuracy import bleu
from keras_stylecap.text.tokens import tokenize

MUTUAL_CAPTIONS = 100  # Of a photo: the time goes by the square of their number.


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


def mutual_bleu(captions: Sequence[Sequence[str]]) -> float:
    """mBLEU-4: each caption against its photo's others, with each rank as one corpus."""
    several, scores = [list(texts[:MUTUAL_CAPTIONS]) for texts in captions if len(texts) > 1], []
    for rank in range(max(map(len, several))):
        long_enough = [texts for texts in several if rank < len(texts)]
        others = [texts[:rank] + texts[rank + 1 :] for texts in long_enough]
        scores.append(bleu([texts[rank] for texts in long_enough], others)["bleu_4"].corpus)
    return fmean(scores, [sum(rank < len(x) for x in several) for rank in range(len(scores))])


def novel_share(captions: Sequence[Sequence[str]], training: Iterable[str]) -> float:
    """Captions that are no training caption, word for word, in percent."""
    seen = {tuple(tokenize(text)) for text in training}
    return 100 * fmean(tuple(tokenize(text)) not in seen for texts in captions for text in texts)
