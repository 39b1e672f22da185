"""A photo's sure concepts, as the words of hashtags."""

from collections.abc import Collection

import numpy as np

from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.concept_matcher import ConceptMatcher
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_SURE = 0.1  # Concepts compete for one photo, so a tenth of it is much.


def hashtags(matcher: ConceptMatcher, photo: PhotoFeatures, barred: Collection[str]) -> list[str]:
    """Likeliest first, and none that has a `barred` word or phrase."""
    if photo.is_blank:
        return []
    chances = np.asarray(matcher.with_narrower(photo.concepts[None])[0])
    tags = []
    for index in np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= _SURE)]:
        words = " ".join(tokenize(matcher.concepts[index].name))
        spaced = (f" {words} ", f" {words.replace('-', ' ')} ")
        if not any(f" {phrase} " in text for phrase in barred for text in spaced):
            tags.append("".join(filter(str.isalnum, words)))
    return list(dict.fromkeys(tags))
