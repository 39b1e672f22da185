"""Measures what each precision of the encoder does to the captions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder, Pages
from keras_stylecap.core.workers import in_order
from keras_stylecap.text.ban_list import CHILDREN
from keras_stylecap.text.tokens import tokenize
from reports.markdown import publish, table

if TYPE_CHECKING:
    from keras_stylecap import Captioner

SETTINGS: dict[str, dict[str, Any]] = {
    "float32": {"precision": "float32"},
    "bfloat16": {"precision": "bfloat16"},
    "int8": {"precision": "int8"},
    "`--fast`": {"fast": True},
}
HEADER = [
    "Encoder",
    "Subject named, neutral / all styles, %",
    "In the least confident fifth / the rest, %",
    "Flickr8k CIDEr",
    "Same caption as float32, %",
    "Child found",
    "Child supposed, %",
]
MOST_REFERENCES = 3  # Of five.


def neutral_and_child(captioner: "Captioner", photos: Sequence[Path]) -> Iterator[tuple[str, bool]]:
    """Each photo's caption, and whether the safety rules take it to show a child."""
    from keras_stylecap.generation.safety_rules import shown

    caption = captioner._for(seed=0)

    def both(photo: Path) -> tuple[str, bool]:
        features = caption.features(caption.read(photo, str(photo)))
        assert features.scene
        return caption(features, str(photo))[0].text, bool(shown(features.scene).child)

    return (answer() for answer in in_order(both, photos))


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    update: Pages = None,
) -> None:
    """Prints the table of docs/speed.md on precision."""
    import_tensorflow_quietly()
    from keras_stylecap import Captioner
    from keras_stylecap.evaluation.metrics.accuracy import accuracy
    from keras_stylecap.training.validation import references_by_photo
    from reports.evaluation_run import HeldOut
    from reports.everyday_table import everyday_captions, naming, reported_photos

    held_out = HeldOut.from_yaml(config_file)
    everyday = reported_photos(data / held_out.everyday_dev)
    references = references_by_photo(held_out.flickr8k_test.read(data))
    votes = [sum(bool(CHILDREN & {*tokenize(x)}) for x in own) for own in references.values()]

    def rows() -> Iterator[Sequence[object]]:
        exact: Sequence[str] = ()
        for name, settings in SETTINGS.items():
            captioner = Captioner.from_preset(model, **settings)
            by_style = everyday_captions(captioner, everyday, data).values()
            named, by_confidence = zip(*(naming(x, everyday) for x in by_style), strict=True)
            texts, children = zip(*neutral_and_child(captioner, [*references]), strict=True)
            exact, pairs = exact or texts, [*zip(children, votes, strict=True)]
            found = [child for child, count in pairs if count >= MOST_REFERENCES]
            yield (
                name,
                f"{named[0]:.1f} / {fmean(named):.1f}",
                by_confidence[0],
                accuracy(texts, [*references.values()])["cider"],
                100 * fmean(a == b for a, b in zip(texts, exact, strict=True)),
                f"{sum(found)} of {len(found)}",
                100 * fmean(child for child, count in pairs if not count),
            )

    publish({"precision": lambda: table(HEADER, rows())}, None, update, "speed ")


if __name__ == "__main__":
    typer.run(main)
