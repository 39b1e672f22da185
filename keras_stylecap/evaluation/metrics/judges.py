"""The vote of three sentiment judges, from appendix B of the Style-SeqCVAE paper.

A verdict is -1 for negative, 0 for neutral and 1 for positive.
"""

from collections.abc import Sequence

import numpy as np
from nltk.corpus import opinion_lexicon

from keras_stylecap.evaluation.metrics.style import vader_verdicts
from keras_stylecap.text.nltk_data import needing
from keras_stylecap.text.tokens import tokenize

VERDICTS = {"positive": 1, "neutral": 0, "negative": -1}


def judged_shares(captions: Sequence[str]) -> dict[str, float]:
    """The percentage of captions that the majority gives each verdict."""
    by_words = [lexicon_verdicts(captions), vader_verdicts(captions)]
    from keras_stylecap.evaluation.metrics.sentiment_classifier import (
        positive_odds,  # Loads TensorFlow.
    )

    verdicts = majority(np.array([*by_words, np.sign(positive_odds(captions))]))
    return {name: 100 * float(np.mean(verdicts == value)) for name, value in VERDICTS.items()}


def majority(votes: np.ndarray) -> np.ndarray:
    """The median of `votes` [3, captions]: the majority, or neutral where all three differ."""
    return np.asarray(np.median(votes, axis=0))


def lexicon_verdicts(captions: Sequence[str]) -> np.ndarray:
    """The polarity of which a caption has more words in Hu and Liu's lists."""
    with needing("opinion_lexicon"):
        good, bad = set(opinion_lexicon.positive()), set(opinion_lexicon.negative())
    return np.sign([sum((w in good) - (w in bad) for w in tokenize(text)) for text in captions])
