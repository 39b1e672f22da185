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
    baseline: Annotated[
        str | None, typer.Option(help="A model trained under the random rule, for grounding.")
    ] = None,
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
        "sentiment": lambda: style_tables.sentiment_table(
            test(), run(model, held_out.flickr8k_test, enforce_style=False)
        ),
        "people": lambda: style_tables.people_table(test()),
        "strength": lambda: control_tables.strength_table(test()),
        "constraints": lambda: control_tables.constraints_table(test()),
    }
    if baseline:
        tables["grounding"] = lambda: style_tables.grounding_table(test(), test(baseline))
    config = PresetConfig.load(find_preset(model))
    if config.has_concepts:
        tables["everyday"] = lambda: everyday_table(model, data / held_out.everyday_dev, data)
    else:
        tables["written"] = lambda: style_tables.written_styles_table(
            {source.style: run(model, source) for source in held_out.flickrstyle_dev}
        )
    if config.has_latent:
        tables |= {"twenty": lambda: diversity_tables.twenty_table(test()), "curves": curves}
    with scratch:
        publish(tables, only, update, "seqcvae " if config.has_latent else "")


if __name__ == "__main__":
    typer.run(main)
