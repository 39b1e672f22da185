"""The words that a caller wants in a caption, or out of it."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from keras_stylecap.core.errors import UsageError
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import Vocabulary

MAX_INCLUDED = 8
MAX_PHRASE_WORDS = 64  # In all that is included, and in avoided phrases of several words.

Phrase = tuple[str, ...]
Include = str | Iterable[str | Iterable[str]]
Avoid = str | Iterable[str]


@dataclass(frozen=True)
class Constraints:
    """A caption has a phrase from `at_least` of the `include` sets, and no phrase of `avoid`."""

    include: tuple[frozenset[Phrase], ...] = ()
    avoid: frozenset[Phrase] = frozenset()
    at_least: int = 0

    @classmethod
    def parse(
        cls,
        vocabulary: Vocabulary,
        include: Include | None = None,
        avoid: Avoid | None = None,
        at_least: int | None = None,
    ) -> Self:
        """An item is a word, a phrase, or several of them in a list or joined by `|`."""
        wanted = tuple(dict.fromkeys(as_phrases(item, "include") for item in as_items(include)))
        avoided = frozenset(
            phrase for item in as_items(avoid) for phrase in as_phrases(item, "avoid")
        )
        if at_least is not None and (type(at_least) is not int or not 0 < at_least <= len(wanted)):
            raise UsageError(
                f"at_least is {at_least!r}. It must be a whole number from 1 to the number of "
                f"different things to include, which is {len(wanted)}."
            )
        constraints = cls(wanted, avoided, at_least or len(wanted))
        constraints._check_size()
        constraints._check_words(vocabulary)
        return constraints

    @property
    def wanted(self) -> list[Phrase]:
        return sorted(set().union(*self.include))

    @property
    def tracked(self) -> list[Phrase]:
        """The phrases that a search must follow word by word."""
        return [*self.wanted, *sorted(phrase for phrase in self.avoid if len(phrase) > 1)]

    def __bool__(self) -> bool:
        return bool(self.include or self.avoid)

    def kept_by(self, words: Sequence[str]) -> bool:
        met = sum(any(_has(words, phrase) for phrase in choices) for choices in self.include)
        return met >= self.at_least and not self.avoided_in(words)

    def avoided_in(self, words: Sequence[str]) -> list[Phrase]:
        """As in the ban list, a word counts inside a hyphenated one."""
        parts = {(part,) for word in words for part in word.split("-")}
        return sorted(phrase for phrase in self.avoid if phrase in parts or _has(words, phrase))

    def _check_size(self) -> None:
        if len(self.include) > MAX_INCLUDED:
            raise UsageError(
                f"{len(self.include)} things to include are too many; the limit is {MAX_INCLUDED}."
            )
        if (count := sum(map(len, self.tracked))) > MAX_PHRASE_WORDS:
            raise UsageError(
                f"What is included and the avoided phrases have {count} words in all; the limit "
                f"is {MAX_PHRASE_WORDS}."
            )

    def _check_words(self, vocabulary: Vocabulary) -> None:
        used = {word for phrase in (*self.wanted, *self.avoid) for word in phrase}
        if unknown := sorted(used - set(vocabulary.words)):
            more = f" {len(unknown) - 5} more words are unknown." if len(unknown) > 5 else ""
            raise UsageError(" ".join(_unknown(word, vocabulary) for word in unknown[:5]) + more)
        for phrase in self.wanted:
            for avoided in self.avoided_in(phrase):
                raise UsageError(
                    f"{detokenize(phrase)!r} is to be included, but {detokenize(avoided)!r} is to "
                    "be avoided."
                )


def as_items(given: object) -> list[object]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_phrases(item: object, option: str) -> frozenset[Phrase]:
    phrases = set()
    for text in as_items(item):
        if not isinstance(text, str):
            raise UsageError(f"{option} takes text, not {text!r}.")
        if sum(bool(tokenize(part)) for part in re.split("[,;/]", text)) > 1:
            raise UsageError(
                f"{option} {text!r} could be a list or one phrase. Give each item apart, join "
                "alternatives with |, or leave the punctuation out of a phrase."
            )
        phrases |= {tuple(tokenize(choice)) for choice in text.split("|")}
    if not phrases or () in phrases:
        raise UsageError(f"{option} {item!r} has a part with no word in it.")
    return frozenset(phrases)


def _unknown(word: str, vocabulary: Vocabulary) -> str:
    near = difflib.get_close_matches(word, vocabulary.words, n=4)
    hint = f" Near words: {', '.join(near)}." if near else ""
    return f"The model does not know the word {word!r}.{hint}"


def _has(words: Sequence[str], phrase: Phrase) -> bool:
    return any(tuple(words[i : i + len(phrase)]) == phrase for i in range(len(words)))
