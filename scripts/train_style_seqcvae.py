"""The fit script of Style-SeqCVAE."""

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
    """Trains Style-SeqCVAE. Run it again to resume. The best model is the preset in OUT/best."""
    replicas = start_replicas(strategy)
    from keras_stylecap import StyleSeqCVAE
    from keras_stylecap.training.fit import fit

    print(fit(StyleSeqCVAE, config_file, data, out, replicas, profile))


if __name__ == "__main__":
    typer.run(main)
