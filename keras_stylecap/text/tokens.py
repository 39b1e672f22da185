"""Captions as lists of words, and back."""

import re
import unicodedata
from collections.abc import Iterable

# Cuts where COCO's scorer does: hyphenated words stay whole and "man's" is "man", "'s".
WORD = re.compile(r"\w+?(?=n't\b)|n't\b|'(?:s|re|m|ve|ll|d)\b|\w+(?:-\w+)*")
_SPACE_BEFORE_CLITIC = re.compile(r" (?=n't\b|')")


def tokenize(text: str) -> list[str]:
    """Lower-case words without punctuation."""
    text = unicodedata.normalize("NFKC", text).lower()
    return WORD.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def detokenize(words: Iterable[str]) -> str:
    return _SPACE_BEFORE_CLITIC.sub("", " ".join(words))
