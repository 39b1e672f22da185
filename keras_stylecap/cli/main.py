"""The `stylecap` command."""

import typer

from keras_stylecap.cli.caption import caption

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(caption)


@app.callback()
def stylecap() -> None:
    """Accurate, varied captions for any photo, in a chosen style."""
