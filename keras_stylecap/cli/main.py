"""The `stylecap` command."""

import typer

from keras_stylecap.cli.cache import cache
from keras_stylecap.cli.caption import caption
from keras_stylecap.cli.demo import demo
from keras_stylecap.cli.detect import detect
from keras_stylecap.cli.evaluate import evaluate
from keras_stylecap.cli.explain import explain
from keras_stylecap.cli.export import export
from keras_stylecap.cli.finetune import finetune

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (caption, detect, explain, demo, finetune, evaluate, export, cache):
    app.command()(command)


@app.callback()
def stylecap() -> None:
    """Accurate, varied captions for any photo, in a chosen style."""
