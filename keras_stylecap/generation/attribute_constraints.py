"""Constraints from detected attributes (Klein et al., 2021, section 5.2).

The paper asks for the adjective anywhere. We ask for it before a noun that names its object.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from keras_stylecap.generation.constraints import (
    MAX_INCLUDED,
    MAX_PHRASE_WORDS,
    Constraints,
    Phrase,
)
from keras_stylecap.generation.search_settings import Grounding
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.english import plural
from keras_stylecap.text.vocabulary import UNKNOWN, Vocabulary

SEVERAL = 2
_MOST_NOUNS = 24  # For one object, so that two fit in the words that a search can follow.


class Sighting(NamedTuple):
    """An object, with how much each of its attributes deserves saying."""

    label: str
    attributes: Mapping[str, float]


class AttributeConstraints:
    def __init__(self, table: AttributeTable, vocabulary: Vocabulary) -> None:
        self.table, self.vocabulary = table, vocabulary

    def options(
        self, sightings: Sequence[Sighting], grounding: Grounding, n: int, given: Constraints
    ) -> Iterator[Constraints]:
        """Each adds attributes to the caller's `given`. `n` captions are shared among them."""
        if grounding == "none" or given.at_least < len(given.include):
            return
        ranked = sorted(
            ((i, name) for i, seen in enumerate(sightings) for name in seen.attributes),
            key=lambda pair: -sightings[pair[0]].attributes[pair[1]],
        )
        sayings: dict[tuple[str, str], tuple[int, frozenset[Phrase]]] = {}
        for index, name in ranked:
            phrases = self._phrases(sightings[index], name, sightings)
            if allowed := frozenset(p for p in phrases if not given.avoided_in(p)):
                sayings.setdefault((sightings[index].label, name), (index, allowed))
        if grounding in ("individual", "weak"):
            # With more attributes than captions, each caption picks from a hand of its own.
            hands, cards = n if grounding == "individual" else 1, [x for _, x in sayings.values()]
            plans = [[cards[hand::hands]] for hand in range(hands)]
        else:
            by_object: dict[int, list[frozenset[Phrase]]] = {}
            for index, ways in sayings.values():
                by_object.setdefault(index, []).append(ways)
            plans = [list(by_object.values())[:SEVERAL]]
        for plan in plans:
            if (joined := _joined(given, plan)) != given:
                yield joined

    def nouns(self, label: str, name: str, several: bool) -> list[Phrase]:
        """The commonest nouns for an object that the attribute `name` may describe."""
        nouns = self.table.nouns_for(label, name)
        if several:
            nouns += [(*noun[:-1], plural(noun[-1])) for noun in nouns if noun]
        # A vocabulary has its commonest words first.
        return sorted(self._known(nouns), key=lambda n: max(self.vocabulary.encode(n)))[
            :_MOST_NOUNS
        ]

    def adjectives(self, name: str, other: str) -> list[Phrase]:
        """The ways to say `name` and then `other`, or `name` alone if they are the same."""
        own = self._known(self.table.words_for(name))
        if other == name:
            return own
        link = ("and",) if other in self.table.rivals(name) else ()
        return self._known((*a, *link, *b) for a, b in product(own, self.table.words_for(other)))

    def _phrases(self, seen: Sighting, name: str, everything: Sequence[Sighting]) -> set[Phrase]:
        """The ways to say it: "wet dog", "soaked puppy", "wet black dog", "black and white dog"."""
        # "Two black dogs", unless the other is known to be brown.
        peers = [other.attributes for other in everything if other.label == seen.label]
        rivals = self.table.rivals(name)
        several = sum(name in own or rivals.isdisjoint(own) for own in peers) > 1
        nouns, phrases = set(self.nouns(seen.label, name, several)), set()
        for other in seen.attributes:
            fitting = nouns if other == name else self.table.nouns_for(seen.label, other)
            pairs = product(self.adjectives(name, other), nouns.intersection(fitting))
            phrases |= {(*adjective, *noun) for adjective, noun in pairs}
        return phrases

    def _known(self, phrases: Iterable[Phrase]) -> list[Phrase]:
        return [p for p in phrases if p and UNKNOWN not in self.vocabulary.encode(p)]


def _joined(given: Constraints, plan: Sequence[Sequence[frozenset[Phrase]]]) -> Constraints:
    """`given`, and for each item of `plan` one of its sets, as far as the limits allow."""
    words = {word for phrase in given.tracked for word in phrase}
    items: list[set[Phrase]] = [set() for _ in plan[: MAX_INCLUDED - len(given.include)]]
    # Every item's best set comes before any item's second best.
    for rank in range(max(map(len, plan), default=0)):
        for item, choices in zip(items, plan, strict=False):
            for phrases in choices[rank : rank + 1]:
                if len(more := words.union(*phrases)) <= MAX_PHRASE_WORDS:
                    words = more
                    item |= phrases
    include = (*given.include, *(frozenset(item) for item in items if item))
    return Constraints(include, given.avoid, len(include))
