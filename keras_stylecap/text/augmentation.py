"""Turns a neutral caption into a styled one by putting an adjective before a noun.

This is section 3.2 of the Style-SeqCVAE paper. Which adjective is chosen is up to the caller.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from keras_stylecap.text.english import spliced
from keras_stylecap.text.lexicon import Lexicon
from keras_stylecap.text.noun_phrases import NounPhrase, describing, find_noun_phrases

Caption = tuple[str, ...]


class Pair(NamedTuple):
    """An adjective and a group of nouns from the lexicon."""

    adjective: str
    group: str


class Insertion(NamedTuple):
    """A pair that fits before word number `position`."""

    position: int
    pair: Pair


class Augmenter:
    """Restyles captions with the pairs that people used in `corpus` and the lexicon allows."""

    def __init__(self, lexicon: Lexicon, corpus: Iterable[Caption]) -> None:
        self.lexicon = lexicon
        self._words = {style: lexicon.style_words(style) for style in lexicon.styles}
        self._phrases = cache(lambda words: find_noun_phrases(words, lexicon.noun_index))
        self.counts: Counter[Pair] = Counter()
        self._pairs: dict[tuple[str, str], set[Pair]] = defaultdict(set)
        adjectives = {word for words in lexicon.styles.values() for word in words}
        for words in corpus:
            if not adjectives.isdisjoint(words):
                for style in lexicon.styles:
                    for pair in self._pairs_in(words, style):
                        self.counts[pair] += 1
                        self._pairs[style, pair.group].add(pair)

    def groups_in(self, words: Caption) -> set[str]:
        """The noun groups that a caption names."""
        return {self._group(words, phrase) for phrase in self._phrases(words)}

    def restyle(
        self, words: Caption, style: str, choose: Callable[[Sequence[Insertion]], Insertion]
    ) -> Caption | None:
        """The caption with one adjective of `style`, or `None` where none fits.

        A caption that already has such a pair keeps it, since a person saw it in the photo.
        """
        clashes = self._words[style].clashes
        words = self._without_modifiers(words, clashes)
        if any(word in clashes for word in words):
            return None
        if self._pairs_in(words, style):
            return words
        candidates = [
            Insertion(phrase.start, pair)
            for phrase in self._phrases(words)
            for pair in sorted(self._pairs[style, self._group(words, phrase)])
            if pair.adjective not in words
            and not (phrase.plural and pair.adjective in self.lexicon.singular_only)
        ]
        if not candidates:
            return None
        position, pair = choose(candidates)
        return spliced(words, position, position, pair.adjective)

    def _group(self, words: Caption, phrase: NounPhrase) -> str:
        return self.lexicon.noun_index[words[phrase.head]].group

    def _pairs_in(self, words: Caption, style: str) -> list[Pair]:
        return [
            Pair(adjective, self._group(words, phrase))
            for phrase in self._phrases(words)
            for adjective in describing(words, phrase)
            if self.lexicon.allows(style, adjective, words[phrase.head])
        ]

    def _without_modifiers(self, words: Caption, unwanted: Sequence[str]) -> Caption:
        for phrase in reversed(self._phrases(words)):
            # Only a first modifier can go without stranding an adverb: "a very dirty dog".
            if words[phrase.start] in unwanted:
                words = spliced(words, phrase.start, phrase.start + 1)
        return words
