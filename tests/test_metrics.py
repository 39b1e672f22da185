import math

import pytest

from keras_stylecap.metrics import style
from keras_stylecap.metrics.accuracy import accuracy, cider_of_each
from keras_stylecap.metrics.diversity import distinct_share, div_n

CAPTIONS = ["a happy dog", "a happy cat and a sad dog", "a cute happy cat", "a calm dog", "a dog"]
POSITIVE = {"happy", "cute", "calm"}


def test_accuracy_of_an_example_worked_by_hand():
    scores = accuracy(
        ["Red dogs run fast.", "two\r\ncats sit still"],
        [["red dogs run fast"], ["two cats sit up"]],
    )
    assert scores["bleu_1"] == pytest.approx(100 * 7 / 8)
    assert scores["bleu_4"] == pytest.approx(100 * (7 / 8 * 5 / 6 * 3 / 4 * 1 / 2) ** 0.25)
    assert scores["rouge_l"] == pytest.approx(100 * (1 + 3 / 4) / 2)
    assert scores["cider"] == pytest.approx(1000 * (1 + (3 / 4 + 2 / 3 + 1 / 2 + 0) / 4) / 2)


def test_each_caption_gets_its_own_cider_however_many_a_photo_has():
    references = [["red dogs run fast"], ["two cats sit up"]]
    first, second = cider_of_each(
        [["owls", "Red dogs run fast."], ["two cats sit still"]], references
    )
    assert first == pytest.approx([0, 1000])
    assert second == pytest.approx([1000 * (3 / 4 + 2 / 3 + 1 / 2 + 0) / 4])


def test_diversity_of_an_example_worked_by_hand():
    captions = [["a dog runs", "a dog sits", "a dog runs", "one more"], ["two cats"]]
    assert distinct_share(captions, asked=3) == pytest.approx(100 * (2 / 3 + 1 / 3) / 2)
    assert div_n(captions, 2) == pytest.approx((4 / 11 + 1 / 2) / 2)


def test_style_scores_of_an_example_worked_by_hand():
    assert style.styled_share(CAPTIONS, POSITIVE, {"sad"}) == pytest.approx(60)
    entropy = -(0.6 * math.log2(0.6) + 2 * 0.2 * math.log2(0.2))
    assert style.adjective_entropy(CAPTIONS, POSITIVE) == pytest.approx(entropy)
    references = [["A dog.", "Happy, it runs."], ["an unhappy cat"]]
    assert style.grounded_adjectives(CAPTIONS[:2], references, POSITIVE) == [True, False]
    assert style.without_adjectives("a happy old dog", POSITIVE) == "an old dog"


def test_vader_counts_neutral_captions_for_neither_side(nltk_data):
    captions = ["a happy dog", "a cute dog", "a sad dog", "a dog"]
    assert style.vader_agreement(captions, positive=True) == 50
    assert style.vader_agreement(captions, positive=False) == 25


def test_negative_words_are_listed_only_where_they_describe_a_person(nltk_data):
    captions = ["an ugly old man on a dirty road", "the girl is sad", "a sad dog and a happy boy"]
    assert style.said_of_people(captions) == {"ugly": 1, "sad": 1}
