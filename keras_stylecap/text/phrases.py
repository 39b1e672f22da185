"""Splits the words that a caller typed for `include` and `avoid` into phrases."""

import re
from collections.abc import Iterable

from keras_stylecap.core.errors import UsageError
from keras_stylecap.text.tokens import tokenize

Include = str | Iterable[str | Iterable[str]]
Avoid = str | Iterable[str]


def parse_items(given: Include | None, option: str) -> list[str]:
    """The different items, each as its phrases joined by "|", with a space between their words.

    A given item is a word, a phrase, or several of them in a list or joined by `|`.
    """
    return list(dict.fromkeys("|".join(_phrases(item, option)) for item in _as_list(given)))


def _as_list(given: object) -> list[object]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _phrases(item: object, option: str) -> list[str]:
    phrases = set()
    for text in _as_list(item):
        if not isinstance(text, str):
            raise UsageError(f"{option} takes text, not {text!r}.")
        if sum(bool(tokenize(part)) for part in re.split("[,;/]", text)) > 1:
            raise UsageError(
                f"{option} {text!r} could be a list or one phrase. Give each item apart, join "
                "alternatives with |, or leave the punctuation out of a phrase."
            )
        phrases |= {" ".join(tokenize(choice)) for choice in text.split("|")}
    if not phrases or "" in phrases:
        raise UsageError(f"{option} {item!r} has a part with no word in it.")
    return sorted(phrases)
