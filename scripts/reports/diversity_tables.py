"""Accuracy against diversity, for twenty neutral captions of each photo."""

from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from keras_stylecap.evaluation.metrics.accuracy import cider_of_each
from keras_stylecap.evaluation.metrics.diversity import distinct_share, div_n
from keras_stylecap.text.styles import NEUTRAL
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

CAPTIONS, FIRST = 20, 5
CURVE_PHOTOS = 200
DIVERSITIES = (0.5, 0.8, 1.3)
TEMPERATURES = (0.4, 0.6, 0.8)


class Point(NamedTuple):
    distinct: float
    distinct_drawn: float
    first_cider: float
    mean_cider: float
    oracle_cider: float
    div_2: float
    first_five_cider: float
    first_five_div_2: float


def measure(
    run: EvaluationRun, photos: int | None, overlap_penalty: float, **changes: Any
) -> Point:
    captions = run.written(NEUTRAL, CAPTIONS, photos, overlap_penalty=overlap_penalty, **changes)
    drawn = run.drawn(NEUTRAL, CAPTIONS, photos, **changes)
    ciders = cider_of_each(captions, run.references[:photos])
    return Point(
        distinct=distinct_share(captions, CAPTIONS),
        distinct_drawn=distinct_share(drawn, CAPTIONS),
        first_cider=fmean(scores[0] for scores in ciders),
        mean_cider=fmean(map(fmean, ciders)),
        oracle_cider=fmean(map(max, ciders)),
        div_2=div_n(captions, 2),
        first_five_cider=fmean(fmean(scores[:FIRST]) for scores in ciders),
        first_five_div_2=div_n([texts[:FIRST] for texts in captions], 2),
    )


def twenty_table(run: EvaluationRun) -> str:
    penalty = run.config.search_for(NEUTRAL).overlap_penalty
    rows = [
        [name, *_cells(measure(run, None, value))]
        for name, value in (("As shipped", penalty), ("With no overlap penalty", 0))
    ]
    return table(["Flickr8k test, `-n 20`", *_COLUMNS], rows)


def curves(ours: EvaluationRun, rival: EvaluationRun) -> dict[str, dict[str, Point]]:
    """The rival gets our number of draws and our penalties, and ranks by its own scores."""
    search = ours.config.search_for(NEUTRAL)

    def point(run: EvaluationRun, **changes: Any) -> Point:
        return measure(
            run,
            CURVE_PHOTOS,
            search.overlap_penalty,
            length_penalty=search.length_penalty,
            **changes,
        )

    sampling = {"method": "sample", "overdraw": search.overdraw}
    return {
        "Style-SeqCVAE": {f"diversity {x}": point(ours, diversity=x) for x in DIVERSITIES},
        "Senti-Attend, sampled": {
            f"temperature {x}": point(rival, temperature=x, **sampling) for x in TEMPERATURES
        },
        "Senti-Attend, beam": {
            f"width {x}": point(rival, beam_width=x) for x in (CAPTIONS, search.overdraw * CAPTIONS)
        },
    }


def curves_table(lines: dict[str, dict[str, Point]]) -> str:
    rows = [
        [f"{name}, {setting}", *_cells(point)]
        for name, points in lines.items()
        for setting, point in points.items()
    ]
    return table([f"First {CURVE_PHOTOS} test photos", *_COLUMNS], rows)


def plot(lines: dict[str, dict[str, Point]], path: Path) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = {
        "The first five captions": ("first_five_div_2", "first_five_cider"),
        "All twenty captions": ("div_2", "mean_cider"),
    }
    for axes, (title, fields) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for (name, points), marker in zip(lines.items(), "os^", strict=True):
            places = [tuple(getattr(point, x) for x in fields) for point in points.values()]
            axes.plot(*zip(*places, strict=True), marker=marker, label=name)
            for setting, place in zip(points, places, strict=True):
                label = setting.split()[-1]
                axes.annotate(label, place, (5, 4), textcoords="offset points", fontsize=8)
        axes.set(title=title, xlabel="Diversity (Div-2)", ylabel="Accuracy (mean CIDEr)")
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


_COLUMNS = [
    "Distinct, %",
    "Distinct in 20 raw draws, %",
    "CIDEr, first",
    "CIDEr, mean",
    "CIDEr, oracle",
    "Div-2",
    "CIDEr, first five",
    "Div-2, first five",
]


def _cells(point: Point) -> list[object]:
    return [f"{x:.3f}" if "div" in name else x for name, x in point._asdict().items()]
