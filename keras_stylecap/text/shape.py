"""What is put around a caption's sentence: a prefix, a suffix and hashtags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.core.settings import Settings
from keras_stylecap.text.phrases import checked_text

MAX_HASHTAGS, MAX_CHARS = 30, 100_000
FEWEST_CHARS = 12  # No whole sentence is shorter than "A dog runs."
_CLINGS = tuple(",.;:!?")  # A suffix that starts so takes the place of the full stop.


class Shape(Settings):
    """`max_chars` is of all that is shown."""

    plain: bool = False
    prefix: str = ""
    suffix: str = ""
    hashtags: int = Field(0, ge=0, le=MAX_HASHTAGS)
    max_chars: int | None = Field(None, ge=1, le=MAX_CHARS)

    @classmethod
    def of(cls, prefix: str | None = None, suffix: str | None = None, **others: object) -> Self:
        texts = {"prefix": prefix, "suffix": suffix}
        given = {name: checked_text(x, name) for name, x in texts.items() if x is not None}
        return cls.checked(given | {k: x for k, x in others.items() if x is not None}, "request")

    def room(self, subject: str | None) -> int | None:
        """For the sentence. Hashtags get only what it leaves."""
        if self.max_chars is None:
            return None
        taken = len(self._around(".")) - 1
        least = taken + (len(subject) + len(" runs.") if subject else FEWEST_CHARS - 1)
        if self.max_chars < least:
            raise UsageError(
                f"max_chars is {self.max_chars}, and no whole caption with this prefix, suffix "
                f"and subject has under {least}."
            )
        # A sentence that ends on another mark than a full stop keeps it.
        return self.max_chars - taken - self.suffix.startswith(_CLINGS)

    def __call__(self, caption: Caption, tags: Sequence[str] = ()) -> Caption:
        shown = self._around(caption.text if self.plain else caption.sentence)
        for tag in tags[: self.hashtags]:
            if len(longer := f"{shown} #{tag}") <= (self.max_chars or MAX_CHARS):
                shown = longer
        return replace(caption, sentence=shown)

    def _around(self, sentence: str) -> str:
        if self.suffix.startswith(_CLINGS):
            return f"{self.prefix} {sentence.removesuffix('.')}{self.suffix}".lstrip()
        return f"{self.prefix} {sentence} {self.suffix}".strip()
