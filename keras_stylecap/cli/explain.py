"""`stylecap explain`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_stylecap.cli.console import import_tensorflow_to_caption, reporting_errors
from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.files import replacing
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.presets.request import Request


@reporting_errors()
def explain(
    photo: Annotated[Path, typer.Argument(metavar="PHOTO")],
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="The picture to write.")],
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    style: Annotated[str | None, typer.Option(help="Default: neutral.")] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the result repeatable.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the picture if it exists.")
    ] = False,
) -> None:
    """Draw which region each word of a photo's caption looked at, and print the caption."""
    if ".." in out.parts:  # `new/../a.png` does not exist until `new` is made.
        out = Path(os.path.realpath(out.parent), out.name)
    _check_out(out, photo, overwrite)
    options: dict[str, Any] = {"style": style, "seed": seed}
    folder = find_preset(model)
    config = PresetConfig.load(folder)
    # Wrong usage fails here, before the slow import.
    config.check_reads_photos()
    Request.of(config, n=1, **options)
    import_tensorflow_to_caption()
    from keras_stylecap.api.captioner import Captioner

    explanation = Captioner.from_preset(model).explain(photo, **options)
    with replacing(out) as scratch:
        explanation.picture().save(scratch, "PNG")
        _check_out(out, photo, overwrite)  # It may have appeared meanwhile.
    print(explanation.text)


def _check_out(out: Path, photo: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".png" or out.is_dir():
        raise UsageError(f"--out must name a .png file, not {out}.")
    if out.exists() and photo.exists() and out.samefile(photo):
        raise UsageError(f"--out {out} is the photo itself. Choose another name.")
    if os.path.lexists(out) and not overwrite:
        raise UsageError(f"{out} exists. Choose another name, or add --overwrite.")
