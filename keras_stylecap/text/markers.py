"""The words that set a style's captions apart from neutral ones."""

import math
from collections import Counter
from collections.abc import Sequence

from keras_stylecap.text.english import FUNCTION_WORDS

MIN_CAPTIONS = 5
PRIOR_COUNT = 20  # Keeps a rare word's ratio from being chance.


def find_markers(
    styled: Sequence[Sequence[str]], neutral: Sequence[Sequence[str]], ratio: float
) -> tuple[str, ...]:
    """Words that are in a `ratio` times greater share of the styled captions."""
    own, plain = _captions_with(styled), _captions_with(neutral)
    return tuple(
        word
        for word, count in sorted(own.items())
        if count >= MIN_CAPTIONS
        and count * len(neutral) > ratio * (plain[word] + 1) * len(styled)
        and word not in FUNCTION_WORDS - {"like"}  # A simile is a style.
    )


def natural_bias(
    markers: Sequence[str],
    styled: Sequence[Sequence[str]],
    neutral: Sequence[Sequence[str]],
    strength: float,
) -> dict[str, float]:
    """Logit biases that move the mix of markers from augmentation's towards people's own.

    Augmentation overuses the few adjectives that fit any caption's subject, and a search then
    picks little else. People overuse some too ("smiling"), so the mix aimed at is the square root
    of their counts. The biases average to zero over the styled captions.
    """
    own, plain = _captions_with(styled), _captions_with(neutral)
    ratios = {
        w: math.log(math.sqrt(plain[w] + PRIOR_COUNT) / (own[w] + PRIOR_COUNT))
        for w in markers
        if own[w]
    }
    total = sum(own[word] for word in ratios)
    mean = sum(own[word] / total * ratio for word, ratio in ratios.items())
    return {word: round(strength * (ratio - mean), 2) for word, ratio in ratios.items()}


def _captions_with(captions: Sequence[Sequence[str]]) -> Counter[str]:
    return Counter(word for words in captions for word in set(words))
