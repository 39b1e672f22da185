import math

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from keras_stylecap.evaluation.metrics import judges, pairs, style
from keras_stylecap.evaluation.metrics.accuracy import accuracy, bleu, cider_of_each, oracle
from keras_stylecap.evaluation.metrics.consensus import PairwiseCider, by_consensus
from keras_stylecap.evaluation.metrics.diversity import (
    distinct_share,
    div_n,
    mutual_bleu,
    novel_share,
)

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
    assert style.without_adjectives("a happy old dog", POSITIVE) == "an old dog"


def test_vader_counts_neutral_captions_for_neither_side(nltk_data):
    captions = ["a happy dog", "a cute dog", "a sad dog", "a dog"]
    assert style.vader_agreement(captions, positive=True) == 50
    assert style.vader_agreement(captions, positive=False) == 25


def test_negative_words_are_listed_only_where_they_describe_a_person(nltk_data):
    captions = ["an ugly old man on a dirty road", "the girl is sad", "a sad dog and a happy boy"]
    assert style.said_of_people(captions) == {"ugly": 1, "sad": 1}


def test_the_oracle_picks_for_each_metric_and_scores_the_picks_as_a_corpus():
    captions = [["d c b a", "a b x y"], ["e f g h i j k x"]]
    found = oracle(bleu, captions, [["a b c d"], ["e f g h i j k l"]])
    assert found["bleu_1"] == pytest.approx(100 * (4 + 7) / 12)
    assert found["bleu_2"] == pytest.approx(100 * ((2 + 7) / 12 * (1 + 6) / 10) ** 0.5)


def test_mutual_bleu_and_novelty_of_an_example_worked_by_hand():
    captions = [["a b c d e", "a b c d x"], ["alone"]]
    assert mutual_bleu(captions) == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)
    assert novel_share(captions, ["A b c d e.", "a b c d"]) == pytest.approx(200 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_pairwise_cider_is_pycocoevalcaps(seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(list("abcde"), rng.integers(9))) for _ in range(16)]
    captions, others = texts[:4], [text or "f" for text in texts[4:]]
    found = PairwiseCider([[text] for text in others])(captions, others)
    for caption, row in zip(captions, found, strict=True):
        truth = {index: [text] for index, text in enumerate(others)}
        _, expected = Cider().compute_score(truth, {index: [caption] for index in truth})
        np.testing.assert_allclose(row, 100 * expected, atol=1e-9)


def test_consensus_follows_the_nearest_photos_by_distance():
    training = [["a dog runs"], ["a dog sits"], ["a cat sleeps"], ["a cat sleeps"]]
    places, captions = np.array([[0.0], [1], [8], [30]]), ["owls", "cat sleeps", "dog runs"]
    found = by_consensus([captions] * 2, np.array([[2.0], [20]]), training, places, neighbours=2)
    assert found == [["dog runs", "owls", "cat sleeps"], ["cat sleeps", "owls", "dog runs"]]


LISTED = {
    "positive": {("nice", "man"), ("cute", "dog"), ("nice", "car")},
    "negative": {("sad", "dog")},
}


def test_sen_sp_and_sr_of_an_example_worked_by_hand():
    captions = [["a cute little dog", "a sad dog"], ["a nice dog", "a man is nice"]]
    references = [["a cute dog"], ["a sad dog", "a cute cat", "a nice man"]]
    found = pairs.sentiment_scores(pairs.Pairs(LISTED, "positive"), captions, references)
    assert found == pytest.approx({"sen": 25, "sen_photos": 50, "sp": 2 / 3, "sr": 2 / 4})


def test_senti_attends_table_3_of_an_example_worked_by_hand(nltk_data):
    captions = ["a nice man and a cute dog", "a nice automobile on a hill", "a sad dog"]
    references = [["a nice man"], ["a nice car", "a cute dog"], ["a dog"]]
    listed = pairs.Pairs(LISTED, "positive")
    assert pairs.adjective_scores(listed, captions, references) == {
        "adjective_entropy": 1.5,
        "c_anp": 1,
        "anp": 2,
        "top_adjectives": ["nice", "cute", "sad"],
    }
    # Precision 1/2 with recall 1; then 1/2 with 1/2, by a synonym. The last photo has no pair.
    assert pairs.noun_match(listed, captions, references) == pytest.approx(
        100 * (2 / 3 + 1 / 2) / 2
    )
    assert pairs.noun_match(listed, ["two cars"], [["a nice car"]]) == 100
    tagged = pairs.Pairs(LISTED, "romantic").pairs_in("a small dog runs on the green grass")
    assert tagged == {("small", "dog"), ("green", "grass")}


@pytest.mark.slow
def test_three_judges_vote(nltk_data):
    from keras_stylecap.evaluation.metrics.sentiment_classifier import positive_odds

    captions = ["a beautiful happy dog", "An ugly, dirty room.", "a man on a bench", "a great day"]
    assert judges.lexicon_verdicts([*captions, "nice but sad"]).tolist() == [1, -1, 0, 1, 0]
    assert judges.majority(np.array([[1, 1, 0], [-1, 0, 0], [1, -1, -1]])).tolist() == [1, 0, 0]
    # From `transformers`, with the same weights.
    np.testing.assert_allclose(positive_odds(captions), [9.044, -8.178, 3.467, 9.04], atol=0.01)
    assert judges.judged_shares(captions) == {"positive": 50, "neutral": 25, "negative": 25}
