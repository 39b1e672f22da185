"""Finds the words that claim something of a photo, and fits the probe that confirms them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keras_stylecap.data.record import Record
from keras_stylecap.text.claims import NO_NOUN, claims
from keras_stylecap.text.concepts import load_details
from keras_stylecap.text.english import plural
from keras_stylecap.text.noun_phrases import tags_of
from keras_stylecap.text.styles import LITERAL_STYLES, NEUTRAL
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import UNKNOWN, Vocabulary
from keras_stylecap.training.linear_probe import fit_probe
from keras_stylecap.vision.concept_matcher import ConceptMatcher
from keras_stylecap.vision.detail_probe import DetailProbe

_MODIFIERS = ("colours", "materials", "patterns", "conditions")
_FEWEST_PHOTOS = 8  # Of a group that gets a probe.


def fit_detail_probe(
    records: Sequence[Record],
    pooled: Mapping[Path, np.ndarray],
    vocabulary: Vocabulary,
    matcher: ConceptMatcher,
) -> tuple[DetailProbe, np.ndarray]:
    """The probe, and the chances of each photo of `pooled` as if it were new to the probe.

    A label says that one of the photo's captions makes a claim of the group. Other styles invent
    gloom and polish, so only a neutral caption can vouch for a condition.
    """
    details = load_details()
    listed = {word for name in _MODIFIERS for group in details[name] for word in group}
    modifiers = [word for word in vocabulary.words if word in listed]
    conditions = {word for group in details["conditions"] for word in group}
    said: dict[Path, set[str]] = {photo: set() for photo in pooled}
    for record in (record for record in records if record.style in LITERAL_STYLES):
        own = claims(tokenize(record.text), listed)
        said[record.photo] |= {
            x for x in own if record.style == NEUTRAL or x.split()[0] not in conditions
        }
    phrases = Counter(claim for own in said.values() for claim in own if " " in claim)
    groups = _groups(records, vocabulary, matcher)
    groups += [
        (phrase,)
        for phrase, photos in sorted(phrases.items())
        if photos >= _FEWEST_PHOTOS
        and UNKNOWN not in vocabulary.encode(phrase.removesuffix(NO_NOUN).split())
    ]
    column = {claim: index for index, group in enumerate(groups) for claim in group}
    labels = np.zeros((len(said), len(groups)), bool)
    for row, own_claims in zip(labels, said.values(), strict=True):
        row[[column[claim] for claim in own_claims if claim in column]] = True
    is_probed = labels.sum(axis=0) >= _FEWEST_PHOTOS
    probed = [group for group, kept in zip(groups, is_probed, strict=True) if kept]
    unprobed = sorted(set(column).difference(*probed))
    known = dict(zip(matcher.index, matcher.vectors.concepts, strict=True))
    nothing = np.zeros_like(matcher.vectors.concepts[0])
    vectors = np.reshape([known.get(group[0], nothing) for group in probed], (-1, len(nothing)))
    kernel, bias, held_out = fit_probe(np.stack([*pooled.values()]), labels[:, is_probed], vectors)
    return DetailProbe(probed, unprobed, modifiers, kernel, bias), held_out


def _groups(
    records: Sequence[Record], vocabulary: Vocabulary, matcher: ConceptMatcher
) -> list[tuple[str, ...]]:
    """Those of `details.yaml`, and then each other noun with its plural."""
    details, rank = load_details(), {word: i for i, word in enumerate(vocabulary.words)}
    taken = {word for group in details.pop("free") for word in group}
    groups = []

    def add(words: Sequence[str]) -> None:
        if group := tuple(
            word for word in dict.fromkeys(words) if word in rank and word not in taken
        ):
            groups.append(group)
            taken.update(group)

    for listed in details.values():
        for group in listed:
            add(sorted(group, key=lambda word: rank.get(word, 0)))
    uses, as_noun = Counter[str](), Counter[str]()
    for words in (tokenize(record.text) for record in records if record.style == NEUTRAL):
        uses.update(words)
        as_noun.update(w for w, tag in zip(words, tags_of(words), strict=True) if tag[:2] == "NN")
    nouns = [
        w for w in rank if 2 * as_noun[w] > uses[w] or (w in matcher.index and w[-3:] != "ing")
    ]
    for noun in sorted(nouns, key=len):  # A singular is shorter than its plural.
        add([noun, plural(noun)])
    return groups
