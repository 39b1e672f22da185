"""Measures a preset on held-out data."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Keep, OnlyTables, Pages
from keras_stylecap.data.source import Source
from keras_stylecap.presets.config import PresetConfig, find_preset
from reports.markdown import publish


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    update: Pages = None,
    only: OnlyTables = None,
    plot: Annotated[
        Path | None, typer.Option(help="Where to draw accuracy against diversity.")
    ] = None,
    keep: Keep = None,
) -> None:
    """Prints the tables of docs/results.md for a model with the five styles."""
    import_tensorflow_quietly()
    from reports import control_tables, diversity_tables, style_tables
    from reports.evaluation_run import EvaluationRun, HeldOut
    from reports.everyday_table import everyday_table

    held_out = HeldOut.from_yaml(config_file)
    scratch = tempfile.TemporaryDirectory()

    @cache
    def run(name: str, source: Source, enforce_style: bool = True) -> EvaluationRun:
        return EvaluationRun(
            find_preset(name), source, data, keep or Path(scratch.name), enforce_style
        )

    def test(name: str = model) -> EvaluationRun:
        return run(name, held_out.flickr8k_test)

    def curves() -> str:
        lines = diversity_tables.curves(test(), test("senti_attend"))
        if plot:
            diversity_tables.plot(lines, plot)
        return diversity_tables.curves_table(lines)

    tables: dict[str, Callable[[], str]] = {
        "accuracy": lambda: style_tables.accuracy_table(
            {"Flickr8k test": test(), "COCO val": run(model, held_out.coco_val)}
        ),
        "everyday": lambda: everyday_table(model, data / held_out.everyday_dev, data),
        "strength": lambda: control_tables.strength_table(test()),
    }
    if has_latent := PresetConfig.load(find_preset(model)).has_latent:
        tables["curves"] = curves
    else:
        tables |= {
            "sentiment": lambda: style_tables.sentiment_table(
                test(), run(model, held_out.flickr8k_test, enforce_style=False)
            ),
            "people": lambda: style_tables.people_table(test()),
            "constraints": lambda: control_tables.constraints_table(test()),
        }
    with scratch:
        publish(tables, only, update, "seqcvae " if has_latent else "")


if __name__ == "__main__":
    typer.run(main)
