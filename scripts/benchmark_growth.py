"""Measures how time, memory and compilations grow with the work. Run it on an idle machine."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml

from benchmarks.command import STYLECAP, Cost, run, write_photos
from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import OnlyTables, Pages
from reports.markdown import publish, table

SCRIPTS = Path(__file__).parent
REQUESTS = 200
# Small networks to train, so that whatever grows faster than the photos is not hidden behind them.
CONFIG = {
    "data": {
        "train": [{"format": "flickr8k", "captions": "train.txt", "photos": "photos"}],
        "validation": [{"format": "flickr8k", "captions": "validation.txt", "photos": "photos"}],
    },
    "encoder": {"name": "timm/resnet18.a1_in1k", "image_size": 64},
    "model": {"hidden_dim": 64, "word_dim": 32, "style_dim": 8, "attention_dim": 32},
    "fit": {"epochs": 1, "batch_size": 50},
    "search": {"max_words": 8},
}


def captioning(folder: Path, photos: int) -> dict[str, Cost]:
    write_photos(folder / "photos", photos, (160, 120))
    return {"Captioning with `senti_attend`": run(STYLECAP, "caption", folder / "photos")}


def training(folder: Path, photos: int) -> dict[str, Cost]:
    write_photos(folder / "photos", photos, (160, 120))
    words = np.random.default_rng(0).integers(200, size=(photos, 5, 8))
    lines = [f"{i}.jpg\tw{' w'.join(map(str, x))}\n" for i, own in enumerate(words) for x in own]
    (folder / "validation.txt").write_text("".join(lines[:100]))
    (folder / "train.txt").write_text("".join(lines[100:]))
    machine = {"feature_cache": str(folder / "cache"), "memory_gb": 0.01}
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG | {"machine": machine}))
    options = ("--config", folder / "config.yaml", "--data", folder)
    return {
        "Caching features": run(sys.executable, SCRIPTS / "cache_features.py", *options),
        "An epoch of training": run(
            sys.executable, SCRIPTS / "train_senti_attend.py", *options, "--out", folder / "run"
        ),
    }


def growth_table(costs: Callable[[Path, int], dict[str, Cost]], counts: Sequence[int]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        found = [costs(Path(scratch, str(index)), count) for index, count in enumerate(counts)]

    def rows() -> Iterator[Sequence[object]]:
        for work in found[0]:
            seconds, peaks = ([getattr(x[work], name) for x in found] for name in Cost._fields[:2])
            slopes = 1000 * np.diff(seconds) / np.diff(counts)
            yield work, _listed(seconds, 0), _listed(slopes.tolist(), 1), _listed(peaks, 2)

    header = [f"{' / '.join(f'{count:,}' for count in counts)} photos", "Seconds"]
    return table([*header, "For each further photo, ms", "Peak memory, GB"], rows())


def compilations(model: str) -> list[int]:
    """How many searches are compiled after each half of the requests."""
    from keras_stylecap import Captioner

    captioner, rng, counts = Captioner.from_preset(model), np.random.default_rng(0), []
    pipeline: Any = captioner._pipeline
    words = np.array(["dog", "red shirt", "water", "ball", "two", "grass", "street", "snow"])
    for _ in range(REQUESTS):
        sizes = rng.integers(32, 900, (rng.choice([1, 2, 3], p=[0.85, 0.1, 0.05]), 2))
        photos = [rng.integers(256, size=(*size, 3), dtype="uint8") for size in sizes]
        chosen = rng.permutation(words).tolist()
        captioner.generate(
            photos,
            str(rng.choice(captioner.styles)),
            n=int(rng.choice([1, 2, 3, 5, 10])),
            seed=int(rng.integers(1000)),
            include=chosen[: rng.integers(3)],
            avoid=chosen[3 : 3 + rng.integers(3)],
        )
        counts.append(pipeline.decoder.compiled.graph.experimental_get_tracing_count())
    return [counts[REQUESTS // 2 - 1], counts[-1]]


def _listed(values: Sequence[float], decimals: int) -> str:
    return " / ".join(f"{value:.{decimals}f}" for value in values)


@reporting_errors()
def main(
    photos: Annotated[
        list[int] | None, typer.Option(min=100, help="Repeat it. Default: 1000 and 10000.")
    ] = None,
    model: Annotated[str, typer.Option(help="A preset without a detector.")] = "senti_attend",
    update: Pages = None,
    only: OnlyTables = None,
) -> None:
    """Prints the tables of docs/speed.md on growth."""
    import_tensorflow_quietly()
    counts = sorted(set(photos or [1_000, 10_000]))
    tables = {
        "captioning": lambda: growth_table(captioning, counts),
        "training": lambda: growth_table(training, counts),
        "compilations": lambda: table(
            ["Preset", f"Searches after {REQUESTS // 2} requests", f"After {REQUESTS}"],
            [[f"`{model}`", *compilations(model)]],
        ),
    }
    publish(tables, only, update, "growth ")


if __name__ == "__main__":
    typer.run(main)
