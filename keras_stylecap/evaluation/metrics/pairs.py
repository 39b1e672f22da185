"""The papers' scores of adjective-noun pairs, as docs/evaluation.md defines them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from nltk.corpus import wordnet

from keras_stylecap.evaluation.metrics.accuracy import TextsByPhoto
from keras_stylecap.evaluation.metrics.style import entropy
from keras_stylecap.text.nltk_data import needing
from keras_stylecap.text.noun_phrases import tags_of
from keras_stylecap.text.tokens import tokenize

Pair = tuple[str, str]

_REACH = 3  # "A happy little brown dog" has the pair "happy dog".


class Pairs:
    """Finds one style's pairs: those in `listed` or, if it lacks the style, all tagged ones."""

    def __init__(self, listed: Mapping[str, Collection[Pair]], style: str) -> None:
        self.own = listed.get(style)
        self.of_any_style = {adjective for pairs in listed.values() for adjective, _ in pairs}

    def pairs_in(self, text: str) -> set[Pair]:
        words = tokenize(text)
        if self.own is not None:
            near = ((a, n) for i, a in enumerate(words) for n in words[i + 1 : i + 1 + _REACH])
            return {pair for pair in near if pair in self.own}
        tags = tags_of(words)
        return {
            (words[i], words[i + 1])
            for i in range(len(words) - 1)
            if tags[i] == "JJ" and tags[i + 1].startswith("NN")
        }

    def adjectives_in(self, text: str) -> list[str]:
        words = tokenize(text)
        if self.own is not None:
            return [word for word in words if word in self.of_any_style]
        return [word for word, tag in zip(words, tags_of(words), strict=True) if tag == "JJ"]


def sentiment_scores(
    pairs: Pairs, captions: TextsByPhoto, references: TextsByPhoto
) -> dict[str, float]:
    """Style-SeqCVAE's SEN%, SP and SR, over all of each photo's captions."""
    has_pair = [[bool(pairs.pairs_in(text)) for text in texts] for texts in captions]
    ours, theirs = (
        [{word for text in texts for word in pairs.adjectives_in(text)} for texts in side]
        for side in (captions, references)
    )
    shared = sum(len(a & b) for a, b in zip(ours, theirs, strict=True))
    return {
        "sen": 100 * fmean(has for own in has_pair for has in own),
        "sen_photos": 100 * fmean(map(any, has_pair)),
        "sp": shared / max(sum(map(len, ours)), 1),
        "sr": shared / max(sum(map(len, theirs)), 1),
    }


def adjective_scores(
    pairs: Pairs, captions: Sequence[str], references: TextsByPhoto
) -> dict[str, Any]:
    """Senti-Attend's Tables 3 and 4, but for the nouns."""
    counts = Counter(word for text in captions for word in pairs.adjectives_in(text))
    ours = [pairs.pairs_in(text) for text in captions]
    theirs = [set().union(*map(pairs.pairs_in, texts)) for texts in references]
    return {
        "adjective_entropy": entropy(counts),
        "c_anp": sum(len(a & b) for a, b in zip(ours, theirs, strict=True)),
        "anp": sum(map(len, ours)),
        "top_adjectives": [word for word, _ in counts.most_common(10)],
    }


def noun_match(pairs: Pairs, captions: Sequence[str], references: TextsByPhoto) -> float:
    """SPICE_N: the mean F-score of a caption's nouns against those in the references' pairs."""
    scores = []
    for caption, texts in zip(captions, references, strict=True):
        words = tokenize(caption)
        nouns = {w for w, tag in zip(words, tags_of(words), strict=True) if tag.startswith("NN")}
        # The tagger takes "cute" in "a cute dog" for a noun.
        ours = set(map(_senses, nouns.difference(pairs.adjectives_in(caption))))
        if theirs := {_senses(noun) for text in texts for _, noun in pairs.pairs_in(text)}:
            precision = _share_matched(ours, theirs)
            recall = _share_matched(theirs, ours)
            scores.append(2 * precision * recall / (precision + recall) if recall else 0)
    return 100 * fmean(scores or [0])


def _share_matched(nouns: set[frozenset[str]], others: set[frozenset[str]]) -> float:
    return sum(any(noun & other for other in others) for noun in nouns) / max(len(nouns), 1)


@cache
def _senses(noun: str) -> frozenset[str]:
    """Two nouns match if they share a WordNet synset. A plural has those of its singular."""
    with needing("wordnet"):
        lemma = wordnet.morphy(noun, "n") or noun
        return frozenset(sense.name() for sense in wordnet.synsets(lemma, "n")) or frozenset([noun])
