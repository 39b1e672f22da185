"""The fit script of Style-SeqCVAE."""

import typer

from keras_stylecap.cli.fit_command import fit_command

main = fit_command("StyleSeqCVAE", "Style-SeqCVAE")

if __name__ == "__main__":
    typer.run(main)
