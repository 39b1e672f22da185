"""The fit script of the attribute detector."""

from pathlib import Path

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, RunFolder


@reporting_errors()
def main(config_file: ConfigFile, data: DataFolder = Path(), out: RunFolder = None) -> None:
    """Trains the attribute detector. Run it again to resume. The best one is in OUT/best."""
    import_tensorflow_quietly()
    from keras_stylecap.training.detector_run import fit_detector

    print(fit_detector(config_file, data, out))


if __name__ == "__main__":
    typer.run(main)
