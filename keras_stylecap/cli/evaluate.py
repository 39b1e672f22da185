"""`stylecap evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_stylecap.cli.console import FAILED, import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.printers import printable

_RATIOS = ("div_1", "div_2", "sp", "sr")  # From 0 to 1, as the papers print them.


def _file(help_text: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=help_text)


@reporting_errors()
def evaluate(
    results: Annotated[
        Path,
        typer.Argument(
            exists=True, dir_okay=False, help="COCO-style JSON, or our JSON Lines or CSV."
        ),
    ],
    references: Annotated[
        list[Path],
        _file(
            "COCO, Flickr8k, FlickrStyle, SentiCap or Karpathy captions, or a table. Repeatable."
        ),
    ],
    output: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
    split: Annotated[
        str | None, typer.Option(help="Of SentiCap or Karpathy. Default: all.")
    ] = None,
    only: Annotated[Path | None, _file("The names of the photos to score, one a line.")] = None,
    style: Annotated[str | None, typer.Option(help="The one style to score.")] = None,
    n: Annotated[int | None, typer.Option("-n", help="Score a photo's first N captions.")] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="Also meteor, spice, style or judges. Repeatable.")
    ] = None,
    pairs: Annotated[
        Path | None, _file("SentiCap's file, whose pairs `style` then counts.")
    ] = None,
    training: Annotated[
        list[Path] | None, _file("The training captions, for the novel share. Repeatable.")
    ] = None,
    training_only: Annotated[Path | None, _file("The names of the training photos.")] = None,
    photos: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="A folder of the scored and training photos, for consensus. Repeatable.",
        ),
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds for each call of METEOR.")] = 600,
) -> None:
    """Score any captioner. Exit status: 0 done, 1 a file or a metric failed, 2 wrong usage."""
    if photos or "judges" in (name.strip().lower() for name in metric or ()):
        import_tensorflow_quietly()
    from keras_stylecap.evaluation.evaluate import evaluate as score

    scores = score(
        results,
        references,
        split=split,
        only=only,
        style=style,
        n=n,
        metrics=metric or (),
        pairs=pairs,
        training=training,
        training_only=training_only,
        photos=photos or (),
        timeout=timeout,
    )
    print(json.dumps(scores, indent=1) if output == "json" else _as_table(scores))
    if scores["failed"]:
        raise typer.Exit(FAILED)


def _as_table(scores: dict[str, Any]) -> str:
    styles = scores["styles"]
    columns = [*styles.items(), *[("mean", scores)] * (len(styles) > 1)]
    keys = dict.fromkeys(key for own in styles.values() for key in own if key != "top_adjectives")
    rows = [["", *(printable(name) for name, _ in columns)]]
    rows += [[key, *(_cell(key, own.get(key)) for _, own in columns)] for key in keys]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([key.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for key, *cells in rows
    ]
    lines += [
        printable(f"top_adjectives, {name}: {', '.join(own['top_adjectives'])}")
        for name, own in styles.items()
        if "top_adjectives" in own
    ]
    return "\n".join(lines)


def _cell(key: str, value: float | None) -> str:
    if not isinstance(value, float):
        return "" if value is None else f"{value:,}"
    return f"{value:.{3 if key.endswith(_RATIOS) else 2 if 'entropy' in key else 1}f}"
