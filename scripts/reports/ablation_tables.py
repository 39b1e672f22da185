"""Tables 1 and 3 of the Senti-Attend paper, from several seeds of each variant."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from keras_stylecap.evaluation.metrics.accuracy import Scorer
from keras_stylecap.evaluation.metrics.pairs import Pairs, adjective_scores, noun_match
from keras_stylecap.evaluation.metrics.style import styled_share
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

# For each variant and each seed, an evaluation for each style.
Runs = Mapping[str, Sequence[Mapping[str, EvaluationRun]]]

TITLES = {
    "attend": "Attend",
    "no_e1_e2_l2": "One-hot",
    "no_e2_l2": "E1 alone",
    "no_l2": "No L2",
    "full": "Full",
}


def accuracy_table(runs: Runs, meteor: Scorer) -> str:
    def measure(run: EvaluationRun, style: str) -> list[float]:
        scores = run.scores(style)
        found = meteor(run.captions(style), run.references)["meteor"].corpus
        return [scores["bleu_1"], scores["bleu_4"], scores["rouge_l"], found, scores["cider"]]

    return _table(runs, {"BLEU-1": 1, "BLEU-4": 1, "ROUGE-L": 1, "METEOR": 1, "CIDEr": 1}, measure)


def style_table(runs: Runs) -> str:
    def measure(run: EvaluationRun, style: str) -> list[float]:
        given = (Pairs({}, style), run.captions(style), run.references)
        marked = styled_share(run.captions(style), run.styles[style].markers, ())
        found = adjective_scores(*given)
        return [
            marked,
            found["adjective_entropy"],
            noun_match(*given),
            found["c_anp"],
            found["anp"],
        ]

    columns = {"With a word of the style, %": 1, "Entropy": 2, "SPICE_N": 1, "C_ANP": 0, "Pairs": 0}
    return _table(runs, columns, measure)


def _table(
    runs: Runs, decimals: Mapping[str, int], measure: Callable[[EvaluationRun, str], list[float]]
) -> str:
    """A cell has each seed's mean over the styles."""
    rows = []
    for variant, seeds in runs.items():
        by_style = ([measure(run, style) for style, run in own.items()] for own in seeds)
        by_seed = ([fmean(column) for column in zip(*own, strict=True)] for own in by_style)
        columns = zip(zip(*by_seed, strict=True), decimals.values(), strict=True)
        rows.append(
            [TITLES[variant], *(" / ".join(f"{x:.{d}f}" for x in own) for own, d in columns)]
        )
    return table(["Variant", *decimals], rows)
