"""A preset's stored lines: whole sentences that claim nothing but their concept.

N lines, T places.
"""

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import yaml
from safetensors import safe_open
from safetensors.numpy import save

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text
from keras_stylecap.text.sentences import CASES, MARKS, word_forms
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import SUBJECT

SUBJECT_LINES_FILE = Path(__file__).parents[1] / "text" / "subject_lines.yaml"
_LISTS = ("words", "concepts", "styles")


class Line(NamedTuple):
    concept: str
    style: str
    text: str
    for_children: bool = False


class StoredLines(NamedTuple):
    """Each array's numbers are indices into one of the lists."""

    words: list[str]  # With an empty string first, for padding.
    concepts: list[str]
    styles: list[str]
    tokens: np.ndarray  # [N, T]
    forms: np.ndarray  # [N, T], as in `text.sentences`
    concept: np.ndarray  # [N]
    style: np.ndarray  # [N]
    for_children: np.ndarray  # [N]. A photo with a child gets these lines, and no others

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as stored:
            arrays = (stored.get_tensor(name) for name in cls._fields[len(_LISTS) :])
            lines = cls._make([*json.loads(stored.metadata()["lists"]), *arrays])
        limits = (len(lines.words), CASES * len(MARKS), len(lines.concepts), len(lines.styles))
        indices = (lines.tokens, lines.forms, lines.concept, lines.style)
        is_valid = all(0 <= x.min() <= x.max() < n for x, n in zip(indices, limits, strict=True))
        if not (is_valid and lines.tokens[:, 0].all()):
            raise ValueError(f"{path.name} has numbers that stand for nothing")
        return lines

    def plus(self, other: Self) -> Self:
        """Names may then be listed twice."""
        places = max(self.tokens.shape[1], other.tokens.shape[1])
        tokens = np.where(other.tokens > 0, other.tokens.astype("int32") + len(self.words) - 1, 0)

        def stacked(*rows: np.ndarray) -> np.ndarray:
            return np.concatenate([np.pad(x, [(0, 0), (0, places - x.shape[1])]) for x in rows])

        return type(self)(
            self.words + other.words[1:],
            self.concepts + other.concepts,
            self.styles + other.styles,
            stacked(self.tokens, tokens),
            stacked(self.forms, other.forms),
            np.concatenate([self.concept, other.concept + len(self.concepts)]),
            np.concatenate([self.style, other.style + len(self.styles)]),
            np.concatenate([self.for_children, other.for_children]),
        )

    def as_bytes(self) -> bytes:
        arrays = {name: x for name, x in self._asdict().items() if name not in _LISTS}
        return save(arrays, {"lists": json.dumps(self[: len(_LISTS)])})


def stored_lines(lines: Collection[Line]) -> StoredLines:
    """Leaves out a line that its words and their forms cannot spell, such as one with quotes."""
    lines = [line for line in lines if _can_be_spelled(line.text)]
    if not lines:
        raise DataError("No line is of a known concept. Write `name<TAB>style<TAB>line`.")
    rows = [tokenize(line.text) for line in lines]
    words = ["", *sorted({word for row in rows for word in row})]
    ids = {word: index for index, word in enumerate(words)}
    tokens = np.zeros((len(rows), max(map(len, rows))), "int32")
    forms = np.zeros_like(tokens, "int8")
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        tokens[index, : len(row)] = [ids[word] for word in row]
        forms[index, : len(row)] = word_forms(line.text)
    concepts, concept = np.unique([line.concept for line in lines], return_inverse=True)
    styles, style = np.unique([line.style for line in lines], return_inverse=True)
    return StoredLines(
        words,
        concepts.tolist(),
        styles.tolist(),
        tokens.astype(np.min_scalar_type(len(words))),
        forms,
        concept.astype("int32"),
        style.astype("int32"),
        np.array([line.for_children for line in lines]),
    )


def _can_be_spelled(text: str) -> bool:
    unmarked = text.translate(dict.fromkeys(map(ord, "".join(MARKS[:-1])))).lower()
    return unmarked == detokenize(tokenize(text)) and len(word_forms(text)) == len(tokenize(text))


def lines_for_any_subject() -> StoredLines:
    """For a caller's subject that no line of the photo's concepts has a place for."""
    written = yaml.safe_load(read_text(SUBJECT_LINES_FILE))
    lines = stored_lines([Line(SUBJECT, style, x) for style, own in written.items() for x in own])
    return lines._replace(words=[SUBJECT if x == "subject" else x for x in lines.words])
