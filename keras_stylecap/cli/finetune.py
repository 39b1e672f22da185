"""`stylecap finetune`."""

from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.printers import printable
from keras_stylecap.training.finetuning.finetune import EPOCHS, FineTuneJob


@reporting_errors()
def finetune(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            help="CSV or JSON Lines with image, caption and optionally style. Or a folder of "
            "photos with .txt files beside them. Or a .txt file of sentences, one a line.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the new model goes.")],
    model: Annotated[str, typer.Option(help="The preset to start from.")] = "senti_attend",
    style: Annotated[
        str | None, typer.Option(help="Of the captions that name none. Default: neutral.")
    ] = None,
    photos: Annotated[
        Path | None, typer.Option(help="Where the table's paths start. Default: its folder.")
    ] = None,
    epochs: Annotated[int, typer.Option(help="The most; it stops early.")] = EPOCHS,
    seed: Annotated[int, typer.Option(help="Decides the held-out photos and the order.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model.")] = False,
) -> None:
    """Teach a model your own captions, words and styles."""
    job = FineTuneJob(table, out, model, style, photos, epochs, seed, overwrite)
    import_tensorflow_quietly()
    result = job.run()
    for shown in result.comparisons:
        lines = [f"{shown.photo} ({shown.style})", f"  yours   {' '.join(shown.reference.split())}"]
        lines += [f"  before  {shown.before}", f"  after   {shown.after}"]
        print(*map(printable, lines), sep="\n")
    print(printable(f"Wrote {result.folder}, with the styles {', '.join(result.styles)}."))
