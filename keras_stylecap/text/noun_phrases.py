"""Finds the nouns of a caption, and the place before each where an adjective fits."""

from collections.abc import Container, Sequence
from functools import cache
from typing import NamedTuple

from nltk.tag import PerceptronTagger

from keras_stylecap.text.english import ARTICLES, COPULAS
from keras_stylecap.text.nltk_data import needing

_MODIFIER_TAGS = frozenset(["JJ", "JJR", "NN", "NNP", "VBN"])
# Tagged as adjectives, but a new adjective follows them: "several happy dogs".
_QUANTIFIERS = frozenset("several many few other various multiple numerous same only".split())
_COLOURS = frozenset(
    "black white brown red blue green yellow orange pink purple grey gray tan gold silver".split()
)


class NounPhrase(NamedTuple):
    """`words[start:head]` are the modifiers of the noun `words[head]`."""

    start: int
    head: int
    plural: bool


@cache
def _tagger() -> PerceptronTagger:
    with needing("averaged_perceptron_tagger_eng"):
        return PerceptronTagger()


def tags_of(words: Sequence[str]) -> list[str]:
    return [tag for _, tag in _tagger().tag(list(words))]


def find_noun_phrases(words: Sequence[str], nouns: Container[str]) -> list[NounPhrase]:
    """The phrases headed by one of `nouns`, in order."""
    tags = tags_of(words)
    phrases: list[NounPhrase] = []
    for head, word in enumerate(words):
        if word in nouns and tags[head].startswith("NN") and _is_head(words, tags, head, nouns):
            start = head
            earliest = phrases[-1].head + 1 if phrases else 0
            while start > earliest and _is_modifier(words, tags, start - 1):
                start -= 1
            phrases.append(NounPhrase(start, head, tags[head] == "NNS"))
    return phrases


def describing(words: tuple[str, ...], phrase: NounPhrase) -> tuple[str, ...]:
    """The words before the noun, and the word after "is": "a tired dog", "a dog is tired"."""
    after = words[phrase.head + 1 : phrase.head + 3]
    predicate = after[1:] if after and after[0] in COPULAS else ()
    return (*words[phrase.start : phrase.head], *predicate)


def _is_head(words: Sequence[str], tags: list[str], at: int, nouns: Container[str]) -> bool:
    """False for the first part of a compound: "dog park", "snow covered hill", "hot dog"."""
    if words[max(at - 1, 0)] in ("hot", "teddy"):
        return False
    if at + 1 == len(words):
        return True
    following = words[at + 1]
    # The tagger takes many verbs for nouns ("a dog running"), so -s and -ing forms do not count.
    is_noun = tags[at + 1] == "NN" and not following.endswith(("s", "ing"))
    return not (is_noun or following in nouns or following in ("covered", "filled"))


def _is_modifier(words: Sequence[str], tags: list[str], at: int) -> bool:
    word, before = words[at], words[at - 1] if at else ""
    if word in _QUANTIFIERS:
        return False
    if word == "and":  # "black and white dog" is one phrase.
        return before in _COLOURS and words[at + 1] in _COLOURS
    if tags[at] in ("VBG", "VBD", "RB"):  # "a swimming pool", but not "chasing dogs".
        return at == 0 or before in ARTICLES or tags[at - 1] in ("JJ", "CD", "RB")
    return tags[at] in _MODIFIER_TAGS or word in _COLOURS
