"""Puts an object's attribute before the noun that names it (Klein et al., 2021, section 3.1)."""

from collections.abc import Collection, Mapping

import numpy as np

from keras_stylecap.text.attribute_table import AttributeTable, Phrase
from keras_stylecap.text.english import plural, spliced
from keras_stylecap.text.noun_phrases import find_noun_phrases


class AttributeAugmenter:
    """Draws an attribute by the inverse square of its `counts`, and then one of its words."""

    def __init__(self, table: AttributeTable, counts: Mapping[str, int], seed: int) -> None:
        self.table, self.counts = table, counts
        self.rng = np.random.default_rng(seed)

    def __call__(self, words: Phrase, objects: Mapping[str, Collection[str]]) -> Phrase:
        """The caption with at most one more adjective for each label in `objects`."""
        for label, attributes in objects.items():
            nouns = self._heads(label)
            if attributes and not nouns.isdisjoint(words):
                for start, head, _ in find_noun_phrases(words, nouns)[:1]:
                    words = self._described(words, start, head, label, sorted(attributes))
        return words

    def _described(
        self, words: Phrase, start: int, head: int, label: str, attributes: list[str]
    ) -> Phrase:
        # What a person wrote stands: "a brown dog" gets no second colour.
        fitting = [
            attribute
            for attribute in attributes
            if words[head] in self._heads(label, attribute)
            and self.table.rivals(attribute).isdisjoint(words[start:head])
            and attribute not in words
        ]
        if not fitting:
            return words
        weights = np.array([max(self.counts.get(name, 0), 1) for name in fitting], float) ** -2
        choices = self.table.words_for(self.rng.choice(fitting, p=weights / weights.sum()))
        return spliced(words, start, start, *choices[self.rng.integers(len(choices))])

    def _heads(self, label: str, attribute: str | None = None) -> set[str]:
        nouns = self.table.nouns_for(label, attribute)
        return {form for noun in nouns if noun for form in (noun[-1], plural(noun[-1]))}
