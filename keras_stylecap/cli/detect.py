"""`stylecap detect`."""

from functools import partial
from typing import Annotated, Literal

import typer

from keras_stylecap.cli import printers
from keras_stylecap.cli.console import import_tensorflow_to_caption, reporting_errors
from keras_stylecap.cli.each_photo import Recursive, run_each
from keras_stylecap.data.photo_tasks import list_tasks
from keras_stylecap.presets.config import find_detector
from keras_stylecap.vision.detector_config import DetectorConfig


@reporting_errors()
def detect(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Photos and folders.")],
    model: Annotated[
        str, typer.Option(help="A preset that has a detector, or a detector's directory.")
    ] = "style_seqcvae_grounded",
    output: Annotated[
        Literal["text", "jsonl"],
        typer.Option("--format", help="text has the objects; jsonl fills up to 10 with guesses."),
    ] = "text",
    score_threshold: Annotated[
        float | None, typer.Option(help="A region is an object above this. Shipped: 0.5.")
    ] = None,
    attribute_threshold: Annotated[
        float | None, typer.Option(help="It has an attribute above this. Shipped: 0.3.")
    ] = None,
    recursive: Recursive = False,
) -> None:
    """Find objects and their attributes. Exit status: 0 all done, 1 some failed, 2 wrong usage."""
    thresholds = {"score_threshold": score_threshold, "attribute_threshold": attribute_threshold}
    # Wrong usage fails here, before the slow import.
    settings = DetectorConfig.load(find_detector(model)).model.changed(**thresholds)
    import_tensorflow_to_caption()
    from keras_stylecap.api.detector import Detector

    detector = Detector.from_preset(model, **thresholds)
    as_text = partial(printers.print_objects, threshold=settings.score_threshold)
    printer = as_text if output == "text" else printers.print_regions
    run_each(list_tasks(inputs, recursive), lambda task: detector.detect(task.file), printer)
