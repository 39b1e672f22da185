"""Scores the shipped presets with `evaluate`, and checks it against pycocoevalcap's pipeline."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Keep, OnlyTables, Pages
from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.evaluation.evaluate import evaluate
from keras_stylecap.presets.config import find_preset
from keras_stylecap.text.styles import NEUTRAL
from reports.java_pipeline import one_held_out, tokenizers_table
from reports.markdown import publish, table

POLARITIES = ("positive", "negative")
ACCURACY = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "meteor", "rouge_l", "cider")
STYLE = ("sen", "adjective_entropy", "judged_positive", "judged_neutral", "judged_negative")


def scores_table(corner: str, keys: Sequence[str], rows: Mapping[str, Mapping[str, Any]]) -> str:
    cells = ([name, *(x[k] for k in keys)] for name, x in rows.items())
    return table([corner, *(f"`{key}`" for key in keys)], cells)


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    update: Pages = None,
    only: OnlyTables = None,
    keep: Keep = None,
) -> None:
    """Prints the tables of docs/paper-checks.md on the papers' metrics."""
    import_tensorflow_quietly()
    from reports.evaluation_run import EvaluationRun, HeldOut

    held_out, scratch = HeldOut.from_yaml(config_file), tempfile.TemporaryDirectory()
    test, senticap = held_out.flickr8k_test, held_out.senticap_test
    if not senticap:
        raise UsageError(f"{config_file} needs `senticap_test`.")

    @cache
    def run() -> EvaluationRun:
        return EvaluationRun(find_preset("senti_attend"), test, data, keep or Path(scratch.name))

    def scored(style: str, **options: Any) -> dict[str, Any]:
        own, results, listing = (
            run(),
            Path(scratch.name, "results.json"),
            Path(scratch.name, "only.txt"),
        )
        names = [x.name for x in own.photos]
        rows = [
            {"image_id": name, "caption": text, "style": style}
            for name, text in zip(names, own.captions(style), strict=True)
        ]
        results.write_text(json.dumps(rows))
        listing.write_text("\n".join(names))
        scores = evaluate(results, data / test.captions, only=listing, **options)
        if scores["failed"]:
            raise DataError(str(scores["failed"]))
        return scores

    def accuracy() -> str:
        scores = scored(NEUTRAL, metrics="meteor")
        return scores_table("Flickr8k test", ACCURACY, {"`senti_attend`": scores})

    def style() -> str:
        rows = {x: scored(x, metrics=["style", "judges"]) for x in POLARITIES}
        return scores_table("`senti_attend`", STYLE, rows)

    def tokenizers() -> str:
        ours = {"Flickr8k test, `senti_attend`": (run().captions(NEUTRAL), run().references)}
        theirs = {f"SentiCap test, {x}": one_held_out(senticap.read(data), x) for x in POLARITIES}
        return tokenizers_table({**ours, **theirs})

    with scratch:
        publish(
            {x.__name__: x for x in (accuracy, style, tokenizers)},
            only,
            update,
            "metrics ",
        )


if __name__ == "__main__":
    typer.run(main)
