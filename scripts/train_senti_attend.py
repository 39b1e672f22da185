"""The fit script of Senti-Attend."""

import typer

from keras_stylecap.cli.fit_command import fit_command

main = fit_command("SentiAttend", "Senti-Attend")

if __name__ == "__main__":
    typer.run(main)
