"""From a user's table, folder or sentences to a new preset."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.runtime import check_not_forked, quietly
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.own_captions import read_own_captions
from keras_stylecap.data.own_sentences import read_sentences, warn_of_limits
from keras_stylecap.data.record import Record
from keras_stylecap.presets.config import (
    CONFIG_FILE,
    SHIPPED,
    WEIGHTS_FILE,
    PresetConfig,
    find_preset,
)
from keras_stylecap.text.styles import style_name

if TYPE_CHECKING:
    from keras_stylecap.presets.preset import Preset

File = str | os.PathLike[str]

EPOCHS = 30
SHOWN = 5


class Comparison(NamedTuple):
    """A held-out photo. `before` is in the old model's default style, if it lacked this one."""

    photo: Path
    style: str
    reference: str
    before: str
    after: str


@dataclass(frozen=True)
class Finetuned:
    """What `finetune` made: the preset's directory, and captions from before and after."""

    folder: Path
    styles: tuple[str, ...]
    comparisons: tuple[Comparison, ...]


def finetune(
    table: File,
    *,
    out: File,
    model: File = "senti_attend",
    style: str | None = None,
    photos: File | None = None,
    epochs: int = EPOCHS,
    seed: int = 0,
    overwrite: bool = False,
) -> Finetuned:
    """Teaches a model your captions, with their words and styles. Its other styles stay as is.

    Args:
        table: CSV or JSON Lines with `image`, `caption` and optionally `style`. Or a folder of
            photos with `.txt` files beside them. Or a `.txt` file of sentences, one a line.
        out: The new preset's directory.
        model: The preset to start from: a name or a directory.
        style: Of the captions that name none. Default: the model's default style, neutral.
        photos: Where the table's relative paths start. Default: the table's folder.
        epochs: The most passes over the captions. With photos, it stops when they gain no more.
        seed: Decides which photos are held out, and the order of training.
        overwrite: Replace the model in `out`.

    Raises:
        DataError: The table has bad rows, each of which is named.
        UsageError: An argument is out of range, or `out` is in use.

    Example:
        >>> finetune("captions.csv", out="my_model")
        >>> Captioner.from_preset("my_model").generate("dog.jpg", style="pirate")
    """
    return FineTuneJob(table, out, model, style, photos, epochs, seed, overwrite).run()


class _Arguments(Settings):
    epochs: int = Field(ge=1, le=1000)
    seed: int = Field(ge=0, lt=2**31)


class FineTuneJob:
    """Checks all that can be checked without TensorFlow."""

    def __init__(
        self,
        table: File,
        out: File,
        model: File,
        style: str | None,
        photos: File | None,
        epochs: int,
        seed: int,
        overwrite: bool,
    ) -> None:
        self.arguments = _Arguments.checked({"epochs": epochs, "seed": seed}, "arguments")
        self.base, self.out, self.overwrite = find_preset(model), Path(out).expanduser(), overwrite
        config = PresetConfig.load(self.base)
        config.check_reads_photos()
        self._check_out()
        source = Path(table).expanduser()
        self.records: list[Record] = []
        self.sentences = read_sentences(source)
        self.style = style_name(config.default_style if style is None else style)
        if self.sentences and not config.has_concepts:
            raise UsageError("Sentences alone need a model with concepts, such as a shipped one.")
        if self.sentences and not (style and self.style):
            raise UsageError("Sentences alone need a name for their style: add --style.")
        if not self.sentences:
            folder = None if photos is None else Path(photos).expanduser()
            self.records = read_own_captions(source, self.style, config.styles, folder)
        taught = sorted({record.style for record in self.records})
        if len(taught) > 1 and not config.tells_styles_apart:
            raise UsageError(
                f"This model is not told a style, so it cannot learn {', '.join(taught)} at once. "
                "Teach them one after another."
            )
        warn_of_limits(self.sentences or [record.text for record in self.records])

    def run(self) -> Finetuned:
        check_not_forked()
        with quietly():
            from keras_stylecap.presets.preset import CARD_FILE, Preset
            from keras_stylecap.training.finetuning.sentence_tuner import teach_sentences

        with self._staging_folder() as scratch:
            base, epochs, seed = Preset.load(self.base), self.arguments.epochs, self.arguments.seed
            shown: list[Comparison] = []
            if self.sentences:
                preset = teach_sentences(base, self.sentences, self.style, epochs, seed)
            else:
                preset, shown = self._taught_with_photos(base)
            card = (
                f"# {preset.model.title}, fine-tuned\n\nTaught "
                f"{', '.join(preset.config.voices[-1].styles)} from "
                f"{len(self.sentences or self.records):,} captions. It started from the model "
                "below, whose terms of use and limits still hold.\n\n"
            )
            if (self.base / CARD_FILE).is_file():
                card += (self.base / CARD_FILE).read_text(encoding="utf-8", errors="replace")
            preset.save(scratch, card)
        return Finetuned(self.out, tuple(preset.config.styles), tuple(shown))

    def _taught_with_photos(self, base: "Preset") -> tuple["Preset", list[Comparison]]:
        from keras_stylecap.training.finetuning.fine_tuner import FineTuner
        from keras_stylecap.training.validation import Validator

        tuner = FineTuner(base, self.records, self.arguments.seed)
        preset, old, config = tuner.fit(self.arguments.epochs), tuner.old, base.config
        new, comparisons = Validator(preset, old.entries, old.photo_inputs), []
        for style in tuner.styles:
            shown = _one_per_photo(tuner.held_out, style)[:SHOWN]
            photos = [record.photo for record in shown]
            before = old.captions(photos, style if style in config.styles else config.default_style)
            rows = zip(shown, before, new.captions(photos, style), strict=True)
            comparisons += [Comparison(x.photo, style, x.text, *texts) for x, *texts in rows]
        return preset, comparisons

    def _check_out(self) -> None:
        out = self.out
        if out.resolve().is_relative_to(SHIPPED.resolve()):
            raise UsageError(f"{out} is inside the package. Choose another directory.")
        if not out.exists() or (out.is_dir() and not any(out.glob("[!.]*"))):
            return
        if not ((out / CONFIG_FILE).is_file() and (out / WEIGHTS_FILE).is_file()):
            raise UsageError(f"{out} is in use, and is no model. Choose a new or empty directory.")
        if not self.overwrite:
            raise UsageError(f"{out} holds a model. Choose another directory, or add --overwrite.")

    @contextmanager
    def _staging_folder(self) -> Iterator[Path]:
        """Fails before training if `out` cannot be written, and changes `out` only on success."""
        self.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.out) as scratch:
            yield Path(scratch)
            self._check_out()  # Another run may have finished first.
            for file in sorted(Path(scratch).iterdir(), key=lambda x: x.name == CONFIG_FILE):
                file.replace(self.out / file.name)


def _one_per_photo(records: Sequence[Record], style: str) -> list[Record]:
    return list({record.photo: record for record in records if record.style == style}.values())
