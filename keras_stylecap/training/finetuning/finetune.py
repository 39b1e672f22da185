"""From a user's table to a new preset."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.own_captions import read_own_captions
from keras_stylecap.data.record import Record
from keras_stylecap.presets.config import (
    CONFIG_FILE,
    SHIPPED,
    WEIGHTS_FILE,
    PresetConfig,
    find_preset,
)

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
    """Teaches a model your captions, with their words and styles. Its other styles stay.

    Args:
        table: CSV or JSON Lines with `image`, `caption` and optionally `style`. Or a folder of
            photos with `.txt` files beside them.
        out: The new preset's directory.
        model: The preset to start from: a name or a directory.
        style: Of the captions that name none. Default: the model's default style, neutral.
        photos: Where the table's relative paths start. Default: the table's folder.
        epochs: The most passes over the captions. It stops when held-out photos gain no more.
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
        self.records = read_own_captions(
            Path(table).expanduser(),
            config.default_style if style is None else style,
            config.styles,
            None if photos is None else Path(photos).expanduser(),
        )
        new = sorted({record.style for record in self.records} - set(config.styles))
        if new and not config.tells_styles_apart:
            raise UsageError(
                f"This model is not told a style, so it cannot learn {', '.join(new)}. Leave the "
                "styles out, or start from senti_attend or style_seqcvae."
            )

    def run(self) -> Finetuned:
        from keras_stylecap.presets.preset import CARD_FILE, Preset
        from keras_stylecap.training.finetuning.fine_tuner import FineTuner
        from keras_stylecap.training.validation import Validator

        with self._staging_folder() as scratch:
            tuner = FineTuner(Preset.load(self.base), self.records, self.arguments.seed)
            preset, old = tuner.fit(self.arguments.epochs), tuner.old
            card = (
                f"# {preset.model.title}, fine-tuned\n\nTaught {', '.join(tuner.styles)} on "
                f"{len(tuner.train):,} captions, with {tuner.new_words:,} new words. It started "
                f"from the model below, whose terms of use and limits still hold.\n\n"
            )
            if (self.base / CARD_FILE).is_file():
                card += (self.base / CARD_FILE).read_text(encoding="utf-8", errors="replace")
            preset.save(scratch, card)
            new, comparisons = Validator(preset, old.entries, old.photo_inputs), []
            for style in tuner.styles:
                shown = _one_per_photo(tuner.held_out, style)[:SHOWN]
                photos, config = [record.photo for record in shown], old.preset.config
                before = old.captions(
                    photos, style if style in config.styles else config.default_style
                )
                rows = zip(shown, before, new.captions(photos, style), strict=True)
                comparisons += [Comparison(x.photo, style, x.text, *texts) for x, *texts in rows]
        return Finetuned(self.out, tuple(preset.config.styles), tuple(comparisons))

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
