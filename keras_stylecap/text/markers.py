"""Finds the words that set a style's captions apart from neutral ones."""

from collections import Counter
from collections.abc import Sequence

from keras_stylecap.text.english import FUNCTION_WORDS

MIN_CAPTIONS = 5


def find_markers(
    styled: Sequence[Sequence[str]], neutral: Sequence[Sequence[str]], ratio: float
) -> tuple[str, ...]:
    """Words that are in a `ratio` times greater share of the styled captions."""
    own, plain = (
        Counter(word for words in captions for word in set(words)) for captions in (styled, neutral)
    )
    return tuple(
        word
        for word, count in sorted(own.items())
        if count >= MIN_CAPTIONS
        and count * len(neutral) > ratio * (plain[word] + 1) * len(styled)
        and word not in FUNCTION_WORDS - {"like"}  # A simile is a style.
    )
