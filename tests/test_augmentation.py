from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from keras_stylecap.data.adjective_rules import PhotoRule, RandomRule
from keras_stylecap.data.source import Source
from keras_stylecap.evaluation.metrics.style import without_adjectives
from keras_stylecap.text.augmentation import Augmenter, Insertion, Pair
from keras_stylecap.text.lexicon import Lexicon
from keras_stylecap.text.tokens import tokenize

LEXICON = Lexicon.load()
CORPUS = [
    "an adorable puppy",
    "a happy man",
    "the dog is muddy",
    "a lonely little girl",
    "a dead man and stupid people near a dirty boy",
]


@pytest.fixture(scope="module")
def augmenter(nltk_data):
    return Augmenter(LEXICON, [tuple(text.split()) for text in CORPUS])


def test_only_attested_pairs_that_the_lexicon_allows_are_mined(augmenter):
    pairs = {" ".join(pair) for pair in augmenter.counts}
    assert pairs == {"adorable dog", "happy person", "muddy dog", "lonely child"}


@pytest.mark.parametrize(
    ("text", "style", "expected"),
    [
        ("a dog runs", "positive", "an adorable dog runs"),
        ("an old woman sits", "positive", "a happy old woman sits"),
        ("a black and white dog runs", "negative", "a muddy black and white dog runs"),
        ("several dogs run", "negative", "several muddy dogs run"),
        ("dog running", "negative", "muddy dog running"),
        ("an adorable dog runs", "negative", "a muddy dog runs"),
        ("a man with a cute dog", "positive", "a man with a cute dog"),
        ("a girl smiles", "negative", None),
        ("two girls walk", "negative", None),
        ("a man walks", "negative", None),
        ("a hot dog in a dog bowl", "positive", None),
    ],
)
def test_restyle(augmenter, text, style, expected):
    result = augmenter.restyle(tuple(text.split()), style, lambda candidates: candidates[0])
    assert result == (expected and tuple(expected.split()))


def test_real_captions_change_by_adjectives_alone(data, nltk_data):
    senticap = Source(format="senticap", captions="senticap/senticap_dataset.json", split="train")
    augmenter = Augmenter(LEXICON, [tuple(tokenize(r.text)) for r in senticap.read(data)])
    texts = [r.text for r in Source(format="coco", captions="coco/captions_val.json").read(data)]
    removable = {*LEXICON.styles["positive"], *LEXICON.styles["negative"], "a", "an"}
    rule, changed = RandomRule(0), 0
    for text in texts[:300]:
        words = augmenter.restyle(tuple(tokenize(text)), "negative", lambda c: rule(Path(), c))
        if words:
            changed += 1
            assert set(words) & set(LEXICON.styles["negative"])
            assert without_adjectives(" ".join(words), removable) == without_adjectives(
                text, removable
            )
    assert changed > 200


def test_the_random_rule_draws_a_noun_and_then_an_adjective():
    candidates = [Insertion(1, Pair(a, "dog")) for a in "xyz"] + [Insertion(4, Pair("w", "sea"))]
    rule = RandomRule(0)
    counts = Counter(rule(Path(), candidates).pair.adjective for _ in range(3000))
    assert [counts[a] / 3000 for a in "xyzw"] == pytest.approx([1 / 6] * 3 + [1 / 2], abs=0.03)


def test_the_photo_rule_centres_each_phrase_over_the_photos_of_its_noun():
    # Axes: dog, happy, muddy. Every dog is nearer "happy", and the swamp is no dog.
    text = {"dog": [1, 0, 0], "happy dog": [1, 1, 0], "muddy dog": [1, 0, 1]}
    vectors = {"clean": [1, 0.9, 0.0], "dirty": [1, 0.7, 0.3], "swamp": [0, 0, 9]}
    photos = {Path(name): np.array(vector) for name, vector in vectors.items()}
    groups = {photo: {"dog"} for photo in photos} | {Path("swamp"): set()}
    pairs = [Pair("happy", "dog"), Pair("muddy", "dog")]
    rule = PhotoRule(
        photos, groups, dict.fromkeys(pairs, 0), lambda texts: np.array([text[t] for t in texts])
    )
    candidates = [Insertion(1, pair) for pair in pairs]
    assert rule(Path("clean"), candidates).pair.adjective == "happy"
    assert rule(Path("dirty"), candidates).pair.adjective == "muddy"
