"""Trains each variant of Senti-Attend on one budget, and scores it on FlickrStyle dev."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
import yaml

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Pages
from keras_stylecap.core.files import write_whole
from keras_stylecap.evaluation.metrics.java_scorers import find_java, meteor_scorer
from reports.markdown import publish

CONFIGS = Path(__file__).with_name("configs")


@reporting_errors()
def main(
    config_file: ConfigFile = CONFIGS / "ablation.yaml",
    data: DataFolder = Path(),
    held_out: Annotated[Path, typer.Option(help="Names the scored data.")] = CONFIGS
    / "results.yaml",
    out: Annotated[Path, typer.Option(help="Holds the runs, which resume.")] = Path(
        "runs/ablation"
    ),
    seeds: Annotated[int, typer.Option(min=1)] = 2,
    update: Pages = None,
) -> None:
    """Prints the tables of docs/paper-checks.md on the ablations."""
    find_java("METEOR")
    import_tensorflow_quietly()
    from keras_stylecap import SentiAttend
    from keras_stylecap.training.fit import fit
    from reports import ablation_tables
    from reports.evaluation_run import EvaluationRun, HeldOut

    sources = HeldOut.from_yaml(held_out).flickrstyle_dev

    def by_style(variant: str, seed: int) -> dict[str, EvaluationRun]:
        folder = out / f"{variant}_{seed}"
        changes = {"model": {"variant": variant}, "fit": {"seed": seed}}
        config = yaml.safe_dump({"extends": str(config_file.resolve()), **changes})
        write_whole(folder / "config.yaml", config.encode())
        with redirect_stdout(sys.stderr):
            print(fit(SentiAttend, folder / "config.yaml", data, folder))
        return {x.style: EvaluationRun(folder / "best", x, data, out / "captions") for x in sources}

    runs = {
        name: [by_style(name, seed) for seed in range(seeds)] for name in ablation_tables.TITLES
    }
    with meteor_scorer() as meteor:
        tables = {
            "accuracy": lambda: ablation_tables.accuracy_table(runs, meteor),
            "style": lambda: ablation_tables.style_table(runs),
        }
        publish(tables, None, update, "ablation ")


if __name__ == "__main__":
    typer.run(main)
