"""Splits what a caller typed for `include` and `avoid` into phrases, and checks a name."""

import re
import unicodedata
from collections.abc import Iterable

from keras_stylecap.core.errors import UsageError
from keras_stylecap.text.tokens import tokenize

Include = str | Iterable[str | Iterable[str]]
Avoid = str | Iterable[str]

MAX_NAME_CHARS = 500


def parse_items(given: Include | None, option: str) -> dict[str, str]:
    """Each different item's words, and how they were typed. Both have "|" between its phrases.

    A given item is a word, a phrase, or several of them in a list or joined by `|`.
    """
    items = (_phrases(item, option) for item in _as_list(given))
    return {"|".join(phrases): "|".join(phrases.values()) for phrases in items}


def checked_text(text: object, option: str) -> str:
    """A caller's text that goes into a caption, on one line."""
    if not isinstance(text, str):
        raise UsageError(f"{option} takes text, not {text!r}.")
    if len(text) > MAX_NAME_CHARS:
        raise UsageError(f"{option} has {len(text):,} characters. The limit is {MAX_NAME_CHARS}.")
    if any(unicodedata.category(c) in ("Cc", "Cs") and not c.isspace() for c in text):
        raise UsageError(f"{option} {text!r} has a character that is not text.")
    return " ".join(text.split())


def _as_list(given: object) -> list[object]:
    if given is None:
        return []
    return (
        list(given)
        if isinstance(given, Iterable) and not isinstance(given, str | bytes)
        else [given]
    )


def _phrases(item: object, option: str) -> dict[str, str]:
    phrases = {}
    for given in _as_list(item):
        if not isinstance(given, str):
            raise UsageError(f"{option} takes text, not {given!r}.")
        # A name such as "AC/DC" may have a slash.
        separators = "[,;\n]" if given[:1].isupper() else "[,;/\n]"
        parts = re.split(separators, normal := unicodedata.normalize("NFKC", given))
        if sum(bool(tokenize(part)) for part in parts) > 1:
            raise UsageError(
                f"{option} {given!r} could be a list or one phrase. Give each item apart, join "
                "alternatives with |, or leave the punctuation out of a phrase."
            )
        if option == "avoid" and any(unicodedata.category(c)[0] == "S" for c in normal if c != "|"):
            raise UsageError(f"avoid {given!r} has a symbol, which no word of a model has.")
        for choice in re.split("[|\N{FULLWIDTH VERTICAL LINE}]", given):
            phrases[" ".join(tokenize(choice))] = checked_text(choice, option).strip(",; ")
    if not phrases or "" in phrases:
        raise UsageError(f"{option} {item!r} has a part with no word in it.")
    return dict(sorted(phrases.items()))
