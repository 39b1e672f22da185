"""BLEU, ROUGE-L and CIDEr through pycocoevalcap's scorers, without its Java tokenizer."""

from collections.abc import Sequence

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from keras_stylecap.text.tokens import tokenize


def accuracy(captions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Corpus scores on the papers' x100 scale. `references[i]` belong to `captions[i]`."""
    truth, results = {}, {}
    for index, (caption, texts) in enumerate(zip(captions, references, strict=True)):
        results[index] = [" ".join(tokenize(caption))]
        truth[index] = [" ".join(tokenize(text)) for text in texts]
    bleu, _ = Bleu(4).compute_score(truth, results, verbose=0)
    scores = {f"bleu_{order}": score for order, score in enumerate(bleu, start=1)}
    scores["rouge_l"], _ = Rouge().compute_score(truth, results)
    scores["cider"], _ = Cider().compute_score(truth, results)
    return {name: 100 * float(score) for name, score in scores.items()}


def cider_of_each(
    captions: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> list[list[float]]:
    """The CIDEr of each of a photo's captions, with each photo counted once in the word weights."""
    truth = {i: [" ".join(tokenize(text)) for text in texts] for i, texts in enumerate(references)}
    scores: list[list[float]] = [[] for _ in captions]
    for rank in range(max(map(len, captions))):
        results = {
            i: [" ".join(tokenize("".join(x[rank : rank + 1])))] for i, x in enumerate(captions)
        }
        _, each = Cider().compute_score(truth, results)
        for texts, own, score in zip(captions, scores, each, strict=True):
            if rank < len(texts):
                own.append(100 * float(score))
    return scores
