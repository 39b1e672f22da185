"""The fit script of the attribute detector."""

from pathlib import Path

import typer

from keras_stylecap.cli.console import reporting_errors
from keras_stylecap.cli.script_options import (
    ConfigFile,
    DataFolder,
    ProfiledSteps,
    RunFolder,
    Strategy,
)
from keras_stylecap.cli.start_replicas import start_replicas


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    out: RunFolder = None,
    strategy: Strategy = "auto",
    profile: ProfiledSteps = None,
) -> None:
    """Trains the attribute detector. Run it again to resume. The best one is in OUT/best."""
    replicas = start_replicas(strategy)
    from keras_stylecap.training.detector_run import fit_detector

    print(fit_detector(config_file, data, out, replicas, profile))


if __name__ == "__main__":
    typer.run(main)
