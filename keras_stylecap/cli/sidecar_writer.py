"""`stylecap caption --sidecar`: each photo's captions in a text file beside it."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from keras_stylecap.core.errors import DataError, PhotoError
from keras_stylecap.core.results import Caption
from keras_stylecap.data.photo_tasks import PhotoTask
from keras_stylecap.data.sidecars import SidecarLine, Sidecars, read_sidecar, write_sidecar
from keras_stylecap.text.styles import NEUTRAL, style_name

logger = logging.getLogger(__name__)


class SidecarWriter:
    """Gives a photo the lines of its sidecar, or else captions it and writes one.

    Args:
        styles: Of the tasks that name none.
    """

    def __init__(
        self, suffix: str, tasks: Sequence[PhotoTask], styles: Sequence[str] | None, overwrite: bool
    ) -> None:
        self._sidecars, self._overwrite, self._kept = Sidecars(suffix), overwrite, 0
        asked = (x for task in tasks for x in task.options.get("style") or styles or [NEUTRAL])
        self._notes_styles = len(set(map(style_name, asked))) > 1
        self._first_row = {os.path.abspath(x.file): x for x in tasks[::-1] if not x.error}

    def captions_of(
        self, caption: Callable[[PhotoTask], list[Caption]], task: PhotoTask
    ) -> list[Caption] | list[SidecarLine]:
        if not os.path.isfile(task.file):
            return caption(task)  # It will say what is wrong.
        photo, first = Path(task.file), self._first_row[os.path.abspath(task.file)]
        if task.place and task is not first:
            raise PhotoError(
                f"{photo} has one sidecar, which is that of {first.place}. For several styles, "
                "list them in one cell."
            )
        if kept := self._keep(photo):
            return kept
        if not (captions := caption(task)):
            return []
        # Someone may have written one meanwhile, under either name.
        return self._keep(photo, warn=False) or self._write(photo, captions)

    def may_need(self, task: PhotoTask) -> bool:
        """Whether it is worth captioning before its turn."""
        if os.path.isfile(task.file):
            with suppress(DataError):
                return self._overwrite or not read_sidecar(self._sidecars.of(Path(task.file)))
        return False

    def report(self) -> None:
        if self._kept:
            print(f"Sidecars kept: {self._kept:,}. --overwrite replaces them.", file=sys.stderr)

    def _keep(self, photo: Path, warn: bool = True) -> list[SidecarLine]:
        try:
            lines = [] if self._overwrite else read_sidecar(self._sidecars.of(photo))
            doubt = self._sidecars.doubt_about(photo)
        except DataError as error:
            raise PhotoError(str(error)) from error
        if doubt and not (lines or self._overwrite):
            raise PhotoError(f"No sidecar is written for {photo}: {doubt}.")
        if doubt and warn:
            logger.warning("In %r, %s.", str(photo.parent), doubt)
        self._kept += bool(lines)
        return lines

    def _write(self, photo: Path, captions: list[Caption]) -> list[Caption] | list[SidecarLine]:
        path = self._sidecars.of(photo)
        lines = [SidecarLine(x.sentence, x.style if self._notes_styles else None) for x in captions]
        try:
            is_written = write_sidecar(path, lines, self._overwrite)
        except OSError as error:
            raise PhotoError(f"Cannot write {path}: {error.strerror}.") from error
        return captions if is_written else self._keep(photo) or captions
