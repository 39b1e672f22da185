"""The fit script of the attribute detector."""

import typer

from keras_stylecap.cli.fit_command import fit_command

main = fit_command("AttributeDetector", "the attribute detector")

if __name__ == "__main__":
    typer.run(main)
