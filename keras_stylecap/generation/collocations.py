"""A cost for words that do not go together in human captions: "on a sky", "a bushy ears".

A decoder that is told of a sky wants to say so, even where it does not fit. Counts of what follows
each word and each frame, such as "on a ...", are a second opinion that knows nothing of the photo.

B photos, R rows, F frames, W common words, V words.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from keras import ops
from safetensors.numpy import load_file, save

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, lookup, with_columns
from keras_stylecap.text.english import FUNCTION_WORDS, PREPOSITIONS
from keras_stylecap.text.vocabulary import START, UNKNOWN, Vocabulary

COMMON_WORDS = 2000  # A vocabulary has its commonest first. The others are too rare to judge.
_LEVELS = 16  # To a nat, in the stored bytes.
_LINKS = ("", *sorted(PREPOSITIONS | {"of", "and"}))
# A frame is the last link, the article after it, and whether a content word has come since.
_FRAMES = [
    (link, article, more) for link in _LINKS for article in ("", "a", "the") for more in (0, 1)
]
_CLASSES = ("content", "a", "the", *_LINKS)


def _word_class(word: str) -> int:
    word = "a" if word == "an" else word
    if word in FUNCTION_WORDS or word in _LINKS:
        return _CLASSES.index(word if word in _CLASSES else "")
    return 0


def _next_frame(frame: tuple[str, str, int], word_class: str) -> tuple[str, str, int]:
    link, article, more = frame
    if word_class == "content":
        return link, article, 1
    if word_class in ("a", "the"):
        return ("" if article or more else link), word_class, 0
    return word_class, "", 0


_NEXT_FRAME = np.array(
    [[_FRAMES.index(_next_frame(f, c)) for c in _CLASSES] for f in _FRAMES], "int32"
)


class Collocations(NamedTuple):
    """How much rarer than by chance each common word is after each frame and each common word."""

    surprise: np.ndarray  # [F + W, W], in bytes

    @classmethod
    def of(cls, captions: Iterable[Sequence[str]], vocabulary: Vocabulary) -> Self:
        width = min(COMMON_WORDS, len(vocabulary))
        classes, next_frame = [_word_class(x) for x in vocabulary.tokens], _NEXT_FRAME.tolist()
        places = []
        for words in captions:
            frame, last = 0, START
            for token in vocabulary.encode(words)[1:]:
                column = token if token < width else UNKNOWN
                places += [frame * width + column, (len(_FRAMES) + last) * width + column]
                frame, last = next_frame[frame][classes[token]], column
        seen = np.bincount(places, minlength=(len(_FRAMES) + width) * width).reshape(-1, width)
        expected = seen.sum(axis=1, keepdims=True) * seen.sum(axis=0) / seen.sum()
        surprise = np.log((expected + 1) / (seen + 1)) * _LEVELS
        surprise[:, UNKNOWN] = surprise[len(_FRAMES) + UNKNOWN] = 0
        return cls(np.clip(surprise, 0, 255).astype("uint8"))

    @classmethod
    def load(cls, path: Path) -> Self:
        surprise = load_file(path)["surprise"]
        if surprise.shape[0] != len(_FRAMES) + surprise.shape[-1]:
            raise ValueError(f"{path.name} has the wrong shape")
        return cls(surprise)

    def as_bytes(self) -> bytes:
        return save(self._asdict())

    def costs(self, vocabulary: Vocabulary) -> "CollocationCosts":
        ids = np.arange(len(vocabulary), dtype="int32")
        classes = np.array([_word_class(word) for word in vocabulary.tokens], "int32")
        column = np.where(ids < self.surprise.shape[1], ids, UNKNOWN)
        return CollocationCosts(self.surprise, column, classes, np.ones(1, "float32"))


class CollocationCosts(NamedTuple):
    """A `LogitsProcessor` whose state is the frame and the last word's column."""

    surprise: Tensor  # [F + W, W]
    column: Tensor  # [V]
    word_class: Tensor  # [V]
    weight: Tensor  # [B]

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "column", "word_class")

    def start(self, rows: int) -> tuple[Tensor, Tensor]:
        return ops.zeros((rows,), "int32"), ops.full((rows,), START, "int32")

    def bias(self, state: tuple[Tensor, Tensor]) -> Tensor:
        return 0.0

    def penalty(self, state: tuple[Tensor, Tensor], tokens: Tensor, position: Tensor) -> Tensor:
        frame, last = state
        rows = (ops.take(self.surprise, row, axis=0) for row in (frame, len(_FRAMES) + last))
        costs = (
            sum(ops.cast(row, "float32") for row in rows)
            * by_row(self.weight, tokens.shape[0])[:, None]
        )
        return ops.take(costs / -_LEVELS, self.column, axis=1)

    def advance(self, state: tuple[Tensor, Tensor], words: Tensor) -> tuple[Tensor, Tensor]:
        frame = lookup(
            ops.convert_to_tensor(_NEXT_FRAME), state[0], ops.take(self.word_class, words)
        )
        return frame, ops.take(self.column, words)
