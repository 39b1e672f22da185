"""Training examples for a model that reads concepts: which words of a caption are copied.

K slots.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_stylecap.data.batches import Example
from keras_stylecap.data.detail_cutting import Caption
from keras_stylecap.text.concepts import MAX_NAME_WORDS, Name
from keras_stylecap.text.english import article_for
from keras_stylecap.text.sentences import COMMA_ONLY, predicted_forms
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary
from keras_stylecap.vision.concept_table import CONCEPT_SLOTS, ConceptTable, Slots


def as_caption(text: str, marks: int = COMMA_ONLY) -> Caption:
    words, forms = tokenize(text), predicted_forms(text, marks)
    # Lower case can split a rare letter in two, and the forms are then not worth keeping.
    return list(zip(words, forms if len(forms) == len(words) else [0] * len(words), strict=True))


def find_names(words: Sequence[str], names: dict[Name, int]) -> list[tuple[int, int, int]]:
    """The start, the stop and the number of each name in `words`, the longest first served."""
    found, start = [], 0
    while start < len(words):
        stops = range(min(start + MAX_NAME_WORDS, len(words)), start, -1)
        stop = next((stop for stop in stops if tuple(words[start:stop]) in names), None)
        if stop:
            found.append((start, stop, names[tuple(words[start:stop])]))
        start = stop or start + 1
    return found


def copies_in(words: Sequence[str], slots: Slots, table: ConceptTable) -> np.ndarray:
    """A model's input `copies`, from one photo's `slots`, as arrays [K]."""
    copies = np.zeros(len(words) + 2, "int8")
    for start, stop, name in _copied(words, slots, table):
        copies[1 + start : 1 + stop] = 1 + name
    return copies


def _copied(words: Sequence[str], slots: Slots, table: ConceptTable) -> list[tuple[int, int, int]]:
    names: dict[Name, int] = {}
    for slot in np.flatnonzero(slots.chances).tolist():
        for index, form in enumerate(table.names[slots.rows[slot]]):
            names.setdefault(form, 2 * slot + index)
    return find_names(words, names)


class ConceptExamples:
    """In `unknown_share` of the captions, a name of unknown words replaces the subject."""

    def __init__(
        self,
        table: ConceptTable,
        vocabulary: Vocabulary,
        max_words: int,
        unknown_share: float,
        seed: int,
    ) -> None:
        self.table, self.vocabulary, self.max_words = table, vocabulary, max_words
        self.unknown_share, self.rng = unknown_share, np.random.default_rng(seed)

    def __call__(
        self, entry: Path | None, style: int, caption: Caption, slots: Slots, certainty: float
    ) -> Example:
        """`slots` are one photo's, as arrays [K]."""
        found = _copied([word for word, _ in caption], slots, self.table)
        is_subject = found and found[0][2] < 2 * CONCEPT_SLOTS and found[0][2] % 2 == 0
        if is_subject and self.rng.random() < self.unknown_share:
            caption, slots = self._with_unknown_name(caption, slots, *found[0])
        words = [word for word, _ in caption]
        tokens, copies = self.vocabulary.encode(words), copies_in(words, slots, self.table)
        forms = (0, *(form for _, form in caption), 0)
        # A long caption loses its end token too, or the model would learn to stop mid-sentence.
        end = self.max_words + 2
        return Example(entry, style, tokens[:end], forms[:end], copies[:end], slots, certainty)

    def _with_unknown_name(
        self, caption: Caption, slots: Slots, start: int, stop: int, name: int
    ) -> tuple[Caption, Slots]:
        length = int(self.rng.integers(1, 1 + MAX_NAME_WORDS))
        rows, chances = slots.rows.copy(), slots.chances.copy()
        rows[name // 2] = self.table.unknown_row(length, article_for(caption[start][0]))
        chances[name // 2] = 1
        unknown = [(SPECIAL_TOKENS[UNKNOWN], 0)] * length
        return [*caption[:start], *unknown, *caption[stop:]], Slots(rows, chances)


def slots_of_each(
    table: ConceptTable, concept_chances: np.ndarray, detail_chances: np.ndarray
) -> list[Slots]:
    rows, chances = map(np.asarray, table.select(concept_chances, detail_chances))
    return [Slots(*pair) for pair in zip(rows, chances, strict=True)]
