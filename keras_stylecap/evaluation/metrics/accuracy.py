"""BLEU, ROUGE-L and CIDEr through pycocoevalcap's scorers, without its Java tokenizer."""

from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.cider.cider_scorer import CiderScorer, cook_refs, cook_test
from pycocoevalcap.rouge.rouge import Rouge

from keras_stylecap.text.tokens import tokenize

TextsByPhoto = Sequence[Sequence[str]]


class Score(NamedTuple):
    """On the papers' x100 scale."""

    corpus: float
    each: list[float]

    @classmethod
    def of(cls, corpus: float, each: Sequence[float]) -> "Score":
        return cls(100 * float(corpus), [100 * float(score) for score in each])


# Takes one caption for each photo, and each photo's references.
Scorer = Callable[[Sequence[str], TextsByPhoto], dict[str, Score]]


def bleu(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
    orders = zip(*Bleu(4).compute_score(*as_coco(captions, references), verbose=0), strict=True)
    return {f"bleu_{order}": Score.of(*scores) for order, scores in enumerate(orders, start=1)}


def rouge_l(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
    return {"rouge_l": Score.of(*Rouge().compute_score(*as_coco(captions, references)))}


def cider(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
    return {"cider": Score.of(*Cider().compute_score(*as_coco(captions, references)))}


SCORERS = (bleu, rouge_l, cider)
_MEANS = ("rouge_l", "cider", "spice")  # Their corpus score is the mean over the photos.


def accuracy(captions: Sequence[str], references: TextsByPhoto) -> dict[str, float]:
    """Corpus scores. `references[i]` belong to `captions[i]`."""
    found = (scorer(captions, references) for scorer in SCORERS)
    return {name: score.corpus for scores in found for name, score in scores.items()}


def scores_of_each(
    scorer: Scorer, captions: TextsByPhoto, references: TextsByPhoto
) -> dict[str, list[list[float]]]:
    """Scores every caption, in a time that goes by their number. A photo may have none."""
    photos = [photo for photo, texts in enumerate(captions) for _ in texts]
    texts = [text for own in captions for text in own]
    if scorer is cider:
        found = {"cider": _ciders(texts, photos, references)}
    else:
        scores = scorer(texts, [references[photo] for photo in photos])
        found = {name: score.each for name, score in scores.items()}
    in_order = {name: iter(each) for name, each in found.items()}
    return {name: [[next(x) for _ in own] for own in captions] for name, x in in_order.items()}


def cider_of_each(captions: TextsByPhoto, references: TextsByPhoto) -> list[list[float]]:
    return scores_of_each(cider, captions, references)["cider"]


def oracle(
    scorer: Scorer,
    captions: TextsByPhoto,
    references: TextsByPhoto,
    of_firsts: dict[str, Score] | None = None,
) -> dict[str, float]:
    """For each metric, the corpus score of each photo's highest-scoring caption.

    Args:
        of_firsts: What the scorer gave each photo's first caption, if it has been asked.
    """
    firsts = tuple(texts[0] for texts in captions)
    known = of_firsts or scorer(firsts, references)
    score = cache(lambda texts: known if texts == firsts else scorer(texts, references))
    others = [texts[1:] for texts in captions]
    if not any(others):
        return {name: x.corpus for name, x in known.items()}
    found = {}
    for name, rest in scores_of_each(scorer, others, references).items():
        scores = [[first, *own] for first, own in zip(known[name].each, rest, strict=True)]
        best = tuple(x[own.index(max(own))] for x, own in zip(captions, scores, strict=True))
        found[name] = fmean(map(max, scores)) if name in _MEANS else score(best)[name].corpus
    return found


def _ciders(texts: Sequence[str], photos: Sequence[int], references: TextsByPhoto) -> list[float]:
    """CIDEr weighs words by the photos that have them, so each photo must count just once."""
    scorer, scores = CiderScorer(), []
    scorer.crefs = cooked = [cook_refs(list(map(_words, own))) for own in references]
    scorer.compute_doc_freq()
    for start in range(0, len(texts), len(cooked)):
        batch = slice(start, start + len(cooked))
        scorer.ctest = [cook_test(_words(text)) for text in texts[batch]]
        # It takes the number of photos from this list, and scores as many as `ctest` has.
        scorer.crefs = ([cooked[photo] for photo in photos[batch]] + cooked)[: len(cooked)]
        scores += [100 * float(score) for score in scorer.compute_cider()]
    return scores


def as_coco(
    captions: Sequence[str], references: TextsByPhoto
) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """A scorer's two arguments. Only words are left, so no line break or `|||` reaches Java."""
    truth, results = {}, {}
    for index, (caption, texts) in enumerate(zip(captions, references, strict=True)):
        results[index] = [_words(caption)]
        truth[index] = [_words(text) for text in texts]
    return truth, results


def _words(text: str) -> str:
    return " ".join(tokenize(text))
