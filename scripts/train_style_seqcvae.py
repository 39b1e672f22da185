"""The fit script of Style-SeqCVAE."""

from pathlib import Path

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, RunFolder


@reporting_errors()
def main(config_file: ConfigFile, data: DataFolder = Path(), out: RunFolder = None) -> None:
    """Trains Style-SeqCVAE. Run it again to resume. The best model is the preset in OUT/best."""
    import_tensorflow_quietly()
    from keras_stylecap import StyleSeqCVAE
    from keras_stylecap.training.fit import fit

    print(fit(StyleSeqCVAE, config_file, data, out))


if __name__ == "__main__":
    typer.run(main)
