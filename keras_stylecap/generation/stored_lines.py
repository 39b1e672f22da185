"""A preset's stored lines: whole sentences that claim nothing but their concept.

N lines, T places.
"""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from keras_stylecap.text.sentences import CASES, MARKS

_LISTS = ("words", "concepts", "styles")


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

    def as_bytes(self) -> bytes:
        arrays = {name: x for name, x in self._asdict().items() if name not in _LISTS}
        return save(arrays, {"lists": json.dumps(self[: len(_LISTS)])})
