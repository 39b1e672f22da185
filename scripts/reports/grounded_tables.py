"""Whether a grounded model's attributes are true, and what its options cost."""

from collections.abc import Iterator
from statistics import fmean

from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize
from reports.evaluation_run import EvaluationRun
from reports.markdown import table


def grounding_table(run: EvaluationRun) -> str:
    rows = []
    for grounding in (run.config.search.grounding, "none"):
        own, other = (list(_said(run, swap, grounding)) for swap in (False, True))
        rates = [100 * fmean(x) for x in (own, other)]
        cells = [f"{rate:.1f} of {len(x):,}" for rate, x in zip(rates, (own, other), strict=True)]
        captions = run.captions(NEUTRAL, grounding=grounding, diversity=0)
        cider = accuracy(captions, run.references)["cider"]
        rows.append([f"`{grounding}`", *cells, f"{rates[0] / rates[1]:.2f}", cider])
    return table(["Grounding", "Own attributes, %", "Another photo's, %", "Ratio", "CIDEr"], rows)


def _said(run: EvaluationRun, swap: bool, grounding: str) -> Iterator[bool]:
    """For each attribute word written, whether a person wrote it too."""
    detector = run.detector
    names = set(detector.attributes) - set(detector.model_labelled)
    attributes = {" ".join(words) for name in names for words in detector.table.words_for(name)}
    captions = run.written(NEUTRAL, 1, swap=swap, grounding=grounding, diversity=0)
    for texts, references in zip(captions, run.references, strict=True):
        human = {word for text in references for word in tokenize(text)}
        yield from (word in human for word in attributes.intersection(tokenize(" ".join(texts))))
