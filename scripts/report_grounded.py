"""Measures a grounded preset and its detector on held-out data."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Keep, OnlyTables, Pages
from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.source import Source
from keras_stylecap.presets.config import find_detector, find_preset
from reports.markdown import publish


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    model: Annotated[
        str, typer.Option(help="A preset's name or directory.")
    ] = "style_seqcvae_grounded",
    update: Pages = None,
    only: OnlyTables = None,
    keep: Keep = None,
) -> None:
    """Prints the tables of docs/results.md for a model with a detector."""
    import_tensorflow_quietly()
    from reports import detector_tables, grounded_tables, style_tables
    from reports.evaluation_run import EvaluationRun, HeldOut
    from reports.everyday_table import everyday_table

    held_out, detector = HeldOut.from_yaml(config_file), find_detector(model)
    if not (boxes := held_out.boxes):
        raise UsageError(f"{config_file} needs `boxes`.")
    scratch, everyday = tempfile.TemporaryDirectory(), data / held_out.everyday_dev

    @cache
    def run(name: str = model, source: Source = held_out.flickr8k_test) -> EvaluationRun:
        return EvaluationRun(find_preset(name), source, data, keep or Path(scratch.name))

    tables: dict[str, Callable[[], str]] = {
        "boxes": lambda: detector_tables.boxes_table(detector, boxes.coco_val, data),
        "names": lambda: detector_tables.names_table(detector, boxes.entities_test, everyday, data),
        "attributes": lambda: detector_tables.attributes_table(
            detector, boxes.entities_test, data, boxes.benchmark_words
        ),
        "accuracy": lambda: style_tables.accuracy_table(
            {"Flickr8k test": run(), "COCO val": run(model, held_out.coco_val)}
        ),
        "grounding": lambda: grounded_tables.grounding_table(run()),
        "everyday": lambda: everyday_table(model, everyday, data),
    }
    with scratch:
        publish(tables, only, update, "grounded ")


if __name__ == "__main__":
    typer.run(main)
