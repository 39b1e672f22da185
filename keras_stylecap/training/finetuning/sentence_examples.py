"""Training examples from sentences alone. Each is retold of other things than its own subject.

So a model learns the manner of a few sentences, and takes the subject from the photo's concepts.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from keras_stylecap.data.batches import Example
from keras_stylecap.data.concept_examples import ConceptExamples, as_caption, find_names
from keras_stylecap.data.detail_cutting import Caption
from keras_stylecap.data.text_slots import text_slots
from keras_stylecap.text.concepts import load_details
from keras_stylecap.text.english import article_for
from keras_stylecap.text.sentences import MARKS
from keras_stylecap.vision.concept_table import ConceptTable

_POINTING = {"this", "these", "our", "my"}
_DETERMINERS = {"the", "a", "an", "your", "that", "yer", "every"}
_TANGIBLE = ("thing", "food", "plant", "animal")
_NEIGHBOURS, _NEAR_SHARE = 200, 0.5
_UNSAID_DETAILS, _COMMON_DETAILS = 4, 300


class SentenceExamples:
    def __init__(self, table: ConceptTable, sentences: Sequence[str], seed: int) -> None:
        self.table, self.seed, self.rng = table, seed, np.random.default_rng(seed)
        self.concepts = concepts = table.matcher.concepts
        self._names = {
            form: 2 * index + number
            for number in (1, 0)
            for index, concept in enumerate(concepts)
            if (form := concept.forms[number])
        }
        self.captions = [as_caption(text, len(MARKS)) for text in sentences]
        self.subjects = [self._subject([word for word, _ in x]) for x in self.captions]
        self._numbers = np.array([concept.number for concept in concepts])
        self._has_plural = np.array([bool(concept.forms[1]) for concept in concepts])
        self._is_solemn = np.array([concept.kind == "solemn" for concept in concepts])
        counts = {word for group in load_details()["counts"] for word in group}
        details = (x[0] for x in table.probe.groups if " " not in x[0] and x[0] not in counts)
        self._details = [*details][:_COMMON_DETAILS]

    @property
    def mostly_have_subjects(self) -> bool:
        return 2 * self.subjects.count(None) <= len(self.subjects)

    @property
    def subject_words(self) -> set[str]:
        pairs = zip(self.captions, self.subjects, strict=True)
        return {word for x, span in pairs if span for word, _ in x[span[0] : span[1]]}

    def __call__(self, make: ConceptExamples, style: int, count: int) -> Iterator[Example]:
        given = [*zip(self.captions, self.subjects, strict=True)]
        # A sentence whose subject is no concept would be said of any photo, word for word.
        given = [x for x in given if x[1]] if self.mostly_have_subjects else given
        pairs = [self._retold(*x) for x in given for _ in range(math.ceil(count / len(given)))]
        slots = text_slots(self.table, [shown for _, shown in pairs], self.seed)
        for (caption, _), (own, _) in zip(pairs, slots, strict=True):
            yield make(None, style, caption, own, certainty=0.4)

    def _subject(self, words: Sequence[str]) -> tuple[int, int, int] | None:
        """The start, the stop and the number of the name that the sentence is most about."""
        found = find_names(words, self._names)
        starts = {start for start, _, _ in found}

        def rank(span: tuple[int, int, int]) -> tuple[bool, ...]:
            start, stop, name = span
            before = set(words[max(start - 3, 0) : start])
            is_tangible = self.concepts[name // 2].kind in _TANGIBLE
            is_head = stop not in starts
            return bool(before & _POINTING), is_tangible, is_head, bool(before & _DETERMINERS)

        return max(found, key=rank, default=None)

    def _retold(
        self, caption: Caption, subject: tuple[int, int, int] | None
    ) -> tuple[Caption, list[str]]:
        """The sentence of another concept, and the words for what a photo of that would show."""
        unsaid = [str(x) for x in self.rng.choice(self._details or ["on"], _UNSAID_DETAILS)]
        if subject is None:
            return caption, [
                *self.concepts[self.rng.integers(len(self.concepts))].forms[0],
                *unsaid,
            ]
        (start, stop, _), (own, form) = subject, divmod(subject[2], 2)
        fits = self._has_plural if form else self._numbers == self._numbers[own]
        others = np.flatnonzero(fits & ~self._is_solemn)
        if self.rng.random() < _NEAR_SHARE:
            vectors = self.table.matcher.vectors.concepts
            others = others[np.argsort(-(vectors @ vectors[own])[others])[:_NEIGHBOURS]]
        *first, last = name = self.concepts[self.rng.choice(others)].forms[form]
        before = caption[:start]
        if before and before[-1][0] in ("a", "an"):
            before[-1] = (article_for(name[0]), before[-1][1])
        modifiers = [word for word, _ in before[-2:] if word in self.table.probe.modifiers]
        said = [*((word, 0) for word in first), (last, caption[stop - 1][1])]
        # A plural needs a photo that shows several, and a singular does for any.
        count = [str(self.rng.choice(["two", "three"]))] * int(form or self.rng.random() < 0.5)
        return [*before, *said, *caption[stop:]], [*count, *name, *modifiers, "on", *unsaid]
