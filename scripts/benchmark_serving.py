"""Measures the presets' exports through TF Serving's loader. Run it on an idle machine."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, OnlyTables, Pages
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.serving.protocol import CONSTRAINED, DEFAULT, STYLES
from reports.markdown import publish, table

if TYPE_CHECKING:
    from benchmarks.serving_loader import Loader

PRESETS = ("senti_attend", "style_seqcvae", "style_seqcvae_grounded")
BATCHES = (1, 8)
Rows = Iterator[Sequence[object]]


class Bench:
    """One preset's exports, without and with XLA, each warm in a loader that `stack` will end."""

    def __init__(self, model: str, folder: Path, program: Path, stack: ExitStack) -> None:
        from benchmarks.serving_loader import Loader
        from keras_stylecap import Captioner

        self.name = f"`{model}`"
        self.captioner = Captioner.from_preset(model, precision="float32")  # As an export is.
        self.loaders, self.warm_up_seconds = {}, {}
        for xla in (False, True):
            version = self.captioner.export(folder, xla=xla)
            self.loaders[xla] = stack.enter_context(Loader(program, version, xla))
            self.loaders[xla].warm_up()
            self.warm_up_seconds[xla] = self.loaders[xla].cpu_seconds

    def cost(self, files: list[bytes]) -> Rows:
        for xla, loader in self.loaders.items():
            seconds = cpu_seconds_of_rows(loader, files, self.captioner.styles)
            yield self.name, _yes(xla), self.warm_up_seconds[xla], *(f"{x:.2f}" for x in seconds)

    def speed(self, files: list[bytes], requests: int) -> Rows:
        for batch in BATCHES:
            seconds: dict[bool, list[float]] = {xla: [] for xla in self.loaders}
            for turn in range(requests):
                chosen = [files[(turn * batch + row) % len(files)] for row in range(batch)]
                for xla, loader in self.loaders.items():  # In turn, so that a drift slows both.
                    start = time.perf_counter()
                    _captions(loader, chosen)
                    seconds[xla].append(time.perf_counter() - start)
            for xla, times in seconds.items():
                latency = (f"{1000 * x:,.0f}" for x in np.percentile(times, [50, 95]))
                rest = (batch / np.mean(times), self.loaders[xla].peak_bytes / 1e9)
                yield self.name, batch, _yes(xla), *latency, *rest

    def parity(self, stored: list[bytes], truth: list[list[str]], originals: list[bytes]) -> Rows:
        files = stored + originals
        ours = [self.captioner.generate(file, seed=0)[0].text for file in files]
        for xla, loader in self.loaders.items():
            theirs = _captions(loader, files)
            same = np.array(ours) == np.array(theirs)
            for index in np.flatnonzero(~same):
                print(f"Photo {index}: {ours[index]!r}, but {theirs[index]!r}", file=sys.stderr)
            counts = (f"{x.sum()} of {x.size}" for x in np.split(same, [len(stored)]))
            ciders = (accuracy(x[: len(stored)], truth)["cider"] for x in (ours, theirs))
            yield self.name, _yes(xla), *counts, *ciders

    def size(self) -> Rows:
        import tensorflow as tf

        version = self.loaders[False].version
        whole = sum(path.stat().st_size for path in version.rglob("*") if path.is_file())
        shapes = tf.train.list_variables(str(version / "variables/variables"))
        weights = 4 * sum(np.prod(shape) for _, shape in shapes)
        yield self.name, round(whole / 1e6), f"{whole / weights:.2f}"


def cpu_seconds_of_rows(loader: "Loader", files: list[bytes], styles: Sequence[str]) -> list[float]:
    """A photo's mean in the default style, in all styles, and with a word to include."""
    asked: dict[str, dict[str, str]] = {
        DEFAULT: {"style": ""},
        STYLES: {"styles": ",".join(styles)},
        CONSTRAINED: {"style": "", "include": "red", "avoid": ""},
    }
    seconds = dict.fromkeys(asked, 0.0)
    for file in files:
        for signature, inputs in asked.items():  # In turn, so that a drift slows all.
            start = loader.cpu_seconds
            loader.predict(signature, {k: [x] for k, x in (*inputs.items(), ("image_bytes", file))})
            seconds[signature] += loader.cpu_seconds - start
    return [total / len(files) for total in seconds.values()]


def _captions(loader: "Loader", files: list[bytes]) -> list[str]:
    found = loader.predict(DEFAULT, {"image_bytes": files, "style": [""] * len(files)})
    if errors := set(found["error"]) - {""}:
        raise RuntimeError(errors)
    return list(found["captions"])


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    model: Annotated[list[str] | None, typer.Option(help="A preset. Default: all three.")] = None,
    originals: Annotated[Path, typer.Option(help="Full-size JPEGs, under --data.")] = Path(
        "photos"
    ),
    photos: Annotated[int, typer.Option(min=2, help="Held-out photos to compare.")] = 100,
    requests: Annotated[int, typer.Option(min=1, help="Timed at each batch size.")] = 12,
    update: Pages = None,
    only: OnlyTables = None,
) -> None:
    """Prints the tables of docs/speed.md on serving."""
    import_tensorflow_quietly()
    from benchmarks.serving_loader import build_loader
    from keras_stylecap.training.validation import references_by_photo
    from reports.evaluation_run import HeldOut

    by_photo = references_by_photo(HeldOut.from_yaml(config_file).flickr8k_test.read(data))
    stored = [path.read_bytes() for path in list(by_photo)[:photos]]
    truth = list(by_photo.values())[:photos]
    full_size = [path.read_bytes() for path in sorted((data / originals).glob("*.jpg"))]
    stack = ExitStack()

    @cache
    def benches() -> list[Bench]:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        program = build_loader(scratch)
        return [Bench(name, scratch, program, stack) for name in model or PRESETS]

    tables = {
        "speed": lambda: table(
            [
                "Preset",
                "Batch",
                "XLA",
                "Median, ms",
                "95th percentile, ms",
                "Photos a second",
                "Peak memory, GB",
            ],
            (row for bench in benches() for row in bench.speed(full_size or stored, requests)),
        ),
        "cost": lambda: table(
            ["Preset", "XLA", "Load and warm-up, CPU s", "One style", "All styles", "With include"],
            (row for bench in benches() for row in bench.cost(full_size or stored)),
        ),
        "parity": lambda: table(
            [
                "Preset",
                "XLA",
                "Same, stored size",
                "Same, originals",
                "CIDEr, Python",
                "CIDEr, export",
            ],
            (row for bench in benches() for row in bench.parity(stored, truth, full_size)),
        ),
        "size": lambda: table(
            ["Preset", "Export, MB", "Times its float32 weights"],
            (row for bench in benches() for row in bench.size()),
        ),
    }
    with stack:
        publish(tables, only, update, "serving ")


if __name__ == "__main__":
    typer.run(main)
