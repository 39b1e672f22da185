"""Captions the photos of a file pattern on any runner of Apache Beam."""

from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.ban_options import BanListFile, NoDefaultBans
from keras_stylecap.cli.console import reporting_errors
from keras_stylecap.core.errors import UsageError
from keras_stylecap.vision.precision import Precision

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@reporting_errors()
def main(
    context: typer.Context,
    photos: Annotated[str, typer.Option(help="A pattern, such as 'gs://shop/photos/**'.")],
    out: Annotated[
        str, typer.Option(help="A new folder, for captions-*.jsonl and failed-*.jsonl.")
    ],
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    style: Annotated[list[str] | None, typer.Option(help="Repeat it for several.")] = None,
    n: Annotated[int, typer.Option("-n", help="Different captions in each style.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Makes the result repeatable.")] = None,
    precision: Annotated[
        Precision | None, typer.Option(help="Default: the fastest of each worker.")
    ] = None,
    fast: Annotated[bool, typer.Option("--fast", help="As in `stylecap caption`.")] = False,
    ban_list: BanListFile = None,
    no_default_bans: NoDefaultBans = False,
) -> None:
    """Any other option is Beam's, such as --runner."""
    try:
        import apache_beam as beam
    except ModuleNotFoundError as error:
        raise UsageError(f"{error}. Run: pip install '.[beam]'") from error
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

    from keras_stylecap.beam import CAPTIONS, FAILED, CaptionPhotos, MatchPhotos

    # Workers start in another folder.
    photos, out, model = map(_absolute, (photos, out, model), (True, True, Path(model).is_dir()))
    pipeline = beam.Pipeline(options=PipelineOptions(context.args))
    if not FileSystems.match([photos], [1])[0].metadata_list:
        raise UsageError(f"No file matches {photos}. A folder's pattern ends in /* or /**.")
    # Another run has another number of shards, so the old ones would stay among the new.
    earlier = FileSystems.match([FileSystems.join(out, f"{x}-*") for x in (CAPTIONS, FAILED)])
    if any(match.metadata_list for match in earlier):
        raise UsageError(f"{out} already has results. Give another --out.")
    caption = CaptionPhotos(
        model,
        ban_list=ban_list,
        no_default_bans=no_default_bans,
        precision=precision,
        fast=fast,
        style=style or None,
        n=n,
        seed=seed,
    )
    with pipeline:
        lines = pipeline | MatchPhotos(photos) | caption
        for name in (CAPTIONS, FAILED):
            lines[name] | name >> beam.io.WriteToText(FileSystems.join(out, name), ".jsonl")


def _absolute(path: str, is_path: bool) -> str:
    return path if "://" in path or not is_path else str(Path(path).expanduser().absolute())


if __name__ == "__main__":
    app()
