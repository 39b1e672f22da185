import math

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_stylecap import DataError
from keras_stylecap.text.english import article_for
from keras_stylecap.text.markers import find_markers, natural_bias
from keras_stylecap.text.nltk_data import needing
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import END, PAD, START, UNKNOWN, Vocabulary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('A man\u2019s "T-shirt",\r\nred.', "a man 's t-shirt red"),
        ("a man 's dog does n't sit .", "a man 's dog does n't sit"),
        ("It doesn't.", "it does n't"),
        ("cafe\u0301 \uff21 <end>", "caf\u00e9 a end"),
        ("a 'stop' sign", "a stop sign"),
    ],
)
def test_tokenize(text, words):
    assert tokenize(text) == words.split()


@given(st.lists(st.sampled_from(["dog", "t-shirt", "man's", "don't", "2"])))
def test_detokenize_undoes_tokenize(words):
    assert detokenize(tokenize(" ".join(words))) == " ".join(words)


@given(st.lists(st.lists(st.sampled_from("abcdef"))), st.integers(1, 3))
def test_a_vocabulary_keeps_the_frequent_words_in_any_order(captions, min_count):
    vocabulary = Vocabulary.from_captions(captions, min_count)
    assert vocabulary.tokens == Vocabulary.from_captions(captions[::-1], min_count).tokens
    words = [word for caption in captions for word in caption]
    frequent = [word for word in words if words.count(word) >= min_count]
    assert vocabulary.decode(vocabulary.encode(words)) == frequent


def test_special_ids_are_distinct():
    assert Vocabulary(["dog"]).encode(["dog", "cat"]) == [START, 4, UNKNOWN, END]
    assert {PAD, START, END, UNKNOWN} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    "phrase",
    "an unhappy,a useful,an honest,a happy,a uniformed,an uninhabited,a one,an icy".split(","),
)
def test_articles_go_by_sound(phrase):
    article, word = phrase.split()
    assert article_for(word) == article


def test_markers_are_frequent_content_words_that_neutral_captions_lack():
    styled = ["a dog with love".split()] * 9 + ["a dog sighs".split()]
    neutral = ["a dog".split()] * 100
    assert find_markers(styled, neutral, ratio=10) == ("love",)
    assert find_markers(styled, neutral + [["love"]] * 20, ratio=10) == ()
    assert find_markers(neutral, neutral, ratio=1.1) == ()


def test_the_bias_leans_towards_what_people_write_and_averages_zero():
    styled = [["brave"]] * 60 + [["sunny"]] * 20
    bias = natural_bias(["brave", "sunny", "unused"], styled, [["sunny"]] * 60, strength=1)
    gap = math.log(80**0.5 / 40) - math.log(20**0.5 / 80)
    assert bias == pytest.approx({"brave": -gap / 4, "sunny": 3 * gap / 4}, abs=0.01)


def test_missing_nltk_data_is_named_with_its_command(monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(DataError, match=r"nltk\.downloader wordnet"), needing("wordnet"):
        nltk.data.find("corpora/wordnet")
