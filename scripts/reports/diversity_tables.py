"""Accuracy against diversity, for twenty neutral captions of each photo."""

from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from keras_stylecap.evaluation.metrics.accuracy import cider_of_each
from keras_stylecap.evaluation.metrics.diversity import distinct_share, div_n
from keras_stylecap.text.styles import NEUTRAL
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

CAPTIONS, PHOTOS = 20, 200
OURS, SAMPLED = "Style-SeqCVAE", "Senti-Attend, sampled"
# Both models did best with these on Flickr8k dev.
SHARED: dict[str, Any] = {"length_penalty": 1, "overdraw": 3, "overlap_penalty": 1}
DIVERSITIES, TEMPERATURES = (0.8, 1.3), (0.5, 0.6, 0.8)


class Point(NamedTuple):
    distinct: float
    first_cider: float
    mean_cider: float
    oracle_cider: float
    div_2: float


Curves = dict[str, dict[str, Point]]


def measure(run: EvaluationRun, photos: int | None, **changes: Any) -> Point:
    captions = run.written(NEUTRAL, CAPTIONS, photos, **changes)
    ciders = cider_of_each(captions, run.references[:photos])
    return Point(
        distinct=distinct_share(captions, CAPTIONS),
        first_cider=fmean(scores[0] for scores in ciders),
        mean_cider=fmean(map(fmean, ciders)),
        oracle_cider=fmean(map(max, ciders)),
        div_2=div_n(captions, 2),
    )


def curves(ours: EvaluationRun, rival: EvaluationRun) -> Curves:
    """Each model ranks its draws by its own scores."""
    search = ours.config.search_for(NEUTRAL)
    return {
        OURS: {f"diversity {x}": measure(ours, PHOTOS, diversity=x, **SHARED) for x in DIVERSITIES},
        SAMPLED: {
            f"temperature {x}": measure(rival, PHOTOS, method="sample", temperature=x, **SHARED)
            for x in TEMPERATURES
        },
        f"{OURS} as shipped": {f"diversity {search.diversity}": measure(ours, PHOTOS)},
    }


def curves_table(lines: Curves) -> str:
    spread, oracle = np.transpose(
        sorted((x.div_2, x.oracle_cider) for x in lines[SAMPLED].values())
    )
    rows = []
    for name, points in lines.items():
        for setting, point in points.items():
            level = np.interp(point.div_2, spread, oracle, left=np.nan, right=np.nan)
            lead = "" if name != OURS or np.isnan(level) else f"{point.oracle_cider - level:+.1f}"
            rows.append([f"{name}, {setting}", *point[:-1], f"{point.div_2:.3f}", lead])
    header = ["Distinct, %", "CIDEr, first", "CIDEr, mean", "CIDEr, oracle", "Div-2"]
    return table([f"First {PHOTOS} test photos", *header, "Lead at equal Div-2"], rows)


def plot(lines: Curves, path: Path) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = {"The best of twenty": "oracle_cider", "The mean of twenty": "mean_cider"}
    for axes, (title, field) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for (name, points), marker in zip(lines.items(), "os^", strict=True):
            places = [(point.div_2, getattr(point, field)) for point in points.values()]
            axes.plot(*zip(*places, strict=True), marker=marker, label=name)
            for setting, place in zip(points, places, strict=True):
                label = setting.split()[-1]
                axes.annotate(label, place, (5, 4), textcoords="offset points", fontsize=8)
        axes.set(title=title, xlabel="Diversity (Div-2)", ylabel="Accuracy (CIDEr)")
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)
