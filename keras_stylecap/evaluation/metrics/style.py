"""How well captions carry a style. Shares are in percent."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean

from nltk.corpus import opinion_lexicon
from nltk.sentiment import SentimentIntensityAnalyzer

from keras_stylecap.text.ban_list import PEOPLE
from keras_stylecap.text.english import spliced
from keras_stylecap.text.nltk_data import needing
from keras_stylecap.text.noun_phrases import describing, find_noun_phrases
from keras_stylecap.text.tokens import detokenize, tokenize

VADER_THRESHOLD = 0.05  # Its authors' line between neutral and polar.


def styled_share(captions: Sequence[str], own: Collection[str], other: Collection[str]) -> float:
    """Captions with one of the `own` adjectives and none of the `other`."""
    words = [set(tokenize(caption)) for caption in captions]
    return 100 * fmean(not used.isdisjoint(own) and used.isdisjoint(other) for used in words)


def vader_agreement(captions: Sequence[str], positive: bool) -> float:
    """Captions in which VADER finds the polarity that was asked for."""
    return 100 * vader_verdicts(captions).count(1 if positive else -1) / len(captions)


def vader_verdicts(captions: Sequence[str]) -> list[int]:
    """-1 for negative, 0 for neutral and 1 for positive."""
    with needing("vader_lexicon"):
        judge = SentimentIntensityAnalyzer()
    scores = (judge.polarity_scores(caption)["compound"] for caption in captions)
    return [(score >= VADER_THRESHOLD) - (score <= -VADER_THRESHOLD) for score in scores]


def adjective_counts(captions: Sequence[str], adjectives: Collection[str]) -> Counter[str]:
    return Counter(word for text in captions for word in tokenize(text) if word in adjectives)


def adjective_entropy(captions: Sequence[str], adjectives: Collection[str]) -> float:
    return entropy(adjective_counts(captions, adjectives))


def entropy(counts: Counter[str]) -> float:
    """Eq. 7 of the Senti-Attend paper, in bits."""
    total = counts.total()
    return math.fsum(count / total * math.log2(total / count) for count in counts.values())


def said_of_people(captions: Sequence[str]) -> Counter[str]:
    """Words of Hu and Liu's negative list that describe a person, for a reader to judge."""
    with needing("opinion_lexicon"):
        negative = set(opinion_lexicon.negative())
    return Counter(
        word
        for words in map(tuple, map(tokenize, captions))
        for phrase in find_noun_phrases(words, PEOPLE)
        for word in describing(words, phrase)
        if word in negative
    )


def without_adjectives(caption: str, adjectives: Collection[str]) -> str:
    """The plain caption under a styled one, with "a" and "an" put right."""
    words = tuple(tokenize(caption))
    for place in reversed(range(len(words))):
        if words[place] in adjectives:
            words = spliced(words, place, place + 1)
    return detokenize(words)
