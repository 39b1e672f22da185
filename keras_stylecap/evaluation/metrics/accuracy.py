"""BLEU, ROUGE-L and CIDEr through pycocoevalcap's scorers, without its Java tokenizer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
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


def accuracy(captions: Sequence[str], references: TextsByPhoto) -> dict[str, float]:
    """Corpus scores. `references[i]` belong to `captions[i]`."""
    found = (scorer(captions, references) for scorer in SCORERS)
    return {name: score.corpus for scores in found for name, score in scores.items()}


def scores_of_each(
    scorer: Scorer, captions: TextsByPhoto, references: TextsByPhoto
) -> dict[str, list[list[float]]]:
    """Scores every caption. Each rank is one corpus, so that CIDEr counts each photo once."""
    ranks = [
        scorer([texts[rank] if rank < len(texts) else "" for texts in captions], references)
        for rank in range(max(1, *map(len, captions)))
    ]
    return {
        name: [
            [x[name].each[photo] for x in ranks[: len(own)]] for photo, own in enumerate(captions)
        ]
        for name in ranks[0]
    }


def cider_of_each(captions: TextsByPhoto, references: TextsByPhoto) -> list[list[float]]:
    return scores_of_each(cider, captions, references)["cider"]


def oracle(scorer: Scorer, captions: TextsByPhoto, references: TextsByPhoto) -> dict[str, float]:
    """For each metric, the corpus score of each photo's highest-scoring caption."""
    found = {}
    for name, scores in scores_of_each(scorer, captions, references).items():
        best = [texts[own.index(max(own))] for texts, own in zip(captions, scores, strict=True)]
        found[name] = scorer(best, references)[name].corpus
    return found


def as_coco(
    captions: Sequence[str], references: TextsByPhoto
) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """A scorer's two arguments. Only words are left, so no line break or `|||` reaches Java."""
    truth, results = {}, {}
    for index, (caption, texts) in enumerate(zip(captions, references, strict=True)):
        results[index] = [" ".join(tokenize(caption))]
        truth[index] = [" ".join(tokenize(text)) for text in texts]
    return truth, results
