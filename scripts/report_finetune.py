"""Teaches romantic captions to a model that has seen none, and scores it before and after."""

import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Pages
from keras_stylecap.core.files import write_whole
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.training.finetuning.finetune import finetune
from reports.markdown import publish, table

CONFIGS = Path(__file__).with_name("configs")
STYLE, CAPTIONS = "romantic", 300


@reporting_errors()
def main(
    config_file: ConfigFile = CONFIGS / "finetune_base.yaml",
    data: DataFolder = Path(),
    out: Annotated[Path, typer.Option(help="Holds the models.")] = Path("runs/finetune"),
    update: Pages = None,
) -> None:
    """Prints CIDEr before and after fine-tuning."""
    import_tensorflow_quietly()
    from keras_stylecap import SentiAttend
    from keras_stylecap.training.fit import fit
    from reports.evaluation_run import EvaluationRun, HeldOut

    held_out = HeldOut.from_yaml(CONFIGS / "results.yaml")
    [dev] = (source for source in held_out.flickrstyle_dev if source.style == STYLE)
    assert held_out.flickr8k_train
    plain_dev = held_out.flickr8k_train.changed(only=dev.only)
    with redirect_stdout(sys.stderr):
        print(fit(SentiAttend, config_file, data, out / "base"))
    records = dev.changed(only=held_out.flickr8k_train.only).read(data)[:CAPTIONS]
    rows = (json.dumps({"image": str(x.photo.resolve()), "caption": x.text}) for x in records)
    write_whole(out / "table.jsonl", "\n".join(rows).encode())
    old, start = out / "base/best", time.perf_counter()
    new = finetune(out / "table.jsonl", model=old, out=out / STYLE, style=STYLE, overwrite=True)
    print(f"Fine-tuning took {time.perf_counter() - start:.0f} seconds.", file=sys.stderr)

    def row(when: str, folder: Path, style: str) -> list[object]:
        styled, plain = (EvaluationRun(folder, x, data, out / "captions") for x in (dev, plain_dev))
        written = dict(zip(styled.photos, styled.captions(style), strict=True))
        on_plain = accuracy([written[photo] for photo in plain.photos], plain.references)
        return [when, style, styled.scores(style)["cider"], on_plain["cider"]]

    header = ["Model", "Captions", "CIDEr, romantic references", "CIDEr, neutral references"]
    cases = [("Before", old, NEUTRAL), ("After", new.folder, NEUTRAL), ("After", new.folder, STYLE)]
    publish({"finetune": lambda: table(header, (row(*x) for x in cases))}, None, update, "")


if __name__ == "__main__":
    typer.run(main)
