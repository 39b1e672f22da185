"""Whether a grounded model's attributes are true, and what its options cost."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import get_args

from keras_stylecap.evaluation.metrics.accuracy import accuracy, cider_of_each
from keras_stylecap.evaluation.metrics.diversity import distinct_share, div_n
from keras_stylecap.generation.search_settings import Grounding
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

CAPTIONS, PHOTOS, PRIOR_PHOTOS = 5, 200, 100


def grounding_table(run: EvaluationRun) -> str:
    rows = []
    for grounding in ("individual", "none"):
        own, other = (list(_said(run, swap, grounding)) for swap in (False, True))
        for name, given_only in (("Every attribute word", False), ("Those it was given", True)):
            truths = [[true for true, given in x if given or not given_only] for x in (own, other)]
            rates = [100 * sum(x) / max(len(x), 1) for x in truths]
            cells = [f"{rate:.1f} of {len(x):,}" for rate, x in zip(rates, truths, strict=True)]
            rows.append([f"`{grounding}`", name, *cells, f"{rates[0] / max(rates[1], 0.01):.2f}"])
    header = ["Grounding", "Words", "Own attributes, %", "Another photo's, %", "Ratio"]
    return table(header, rows)


def _said(run: EvaluationRun, swap: bool, grounding: str) -> Iterator[tuple[bool, bool]]:
    """For each attribute word written: whether a person wrote it too, and whether it was given."""
    detector = run.detector
    attribute_of = {
        " ".join(words): name
        for name in detector.attributes
        for words in detector.table.words_for(name)
        if name not in detector.model_labelled
    }
    captions = run.written(NEUTRAL, 1, swap=swap, grounding=grounding, diversity=0)
    regions = run.regions(swap)
    for texts, references, seen in zip(captions, run.references, regions, strict=True):
        human = {word for text in references for word in tokenize(text)}
        objects = seen.prominent(detector.model.score_threshold)
        given = {name for region in objects for name in region.attributes}
        for word in set(tokenize(" ".join(texts))) & set(attribute_of):
            yield word in human, attribute_of[word] in given


def modes_table(run: EvaluationRun) -> str:
    detector = run.detector
    words = {" ".join(x) for name in detector.attributes for x in detector.table.words_for(name)}
    rows = []
    for grounding in get_args(Grounding):
        captions = run.captions(NEUTRAL, PHOTOS, grounding=grounding, diversity=0)
        scores = accuracy(captions, run.references[:PHOTOS])
        said = fmean(len(words.intersection(tokenize(text))) for text in captions)
        rows.append([f"`{grounding}`", scores["bleu_4"], scores["cider"], f"{said:.2f}"])
    return table(["Grounding", "BLEU-4", "CIDEr", "Attribute words in a caption"], rows)


def priors_table(runs: Mapping[str, EvaluationRun]) -> str:
    rows = []
    for name, run in runs.items():
        for grounding in ("none", "individual"):
            captions = run.written(
                NEUTRAL, CAPTIONS, PRIOR_PHOTOS, grounding=grounding, diversity=2
            )
            ciders = cider_of_each(captions, run.references[:PRIOR_PHOTOS])
            scores = [fmean(map(pick, ciders)) for pick in (lambda x: x[0], fmean, max)]
            diversity = [f"{div_n(captions, order):.3f}" for order in (1, 2)]
            rows.append(
                [name, f"`{grounding}`", *scores, distinct_share(captions, CAPTIONS), *diversity]
            )
    header = [
        "Prior",
        "Grounding",
        "CIDEr, first",
        "CIDEr, mean",
        "CIDEr, oracle",
        "Distinct, %",
        "Div-1",
        "Div-2",
    ]
    return table(header, rows)
