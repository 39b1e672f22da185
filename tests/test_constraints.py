import itertools
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from toy_presets import constraints_of, toy_captioner
from toys import (
    OUR_CVAE,
    OURS,
    ToySearch,
    exhaustive,
    keeps,
    plain_rules,
    toy_cvae,
    toy_inputs,
    toy_model,
)

from keras_stylecap import UsageError
from keras_stylecap.generation.constraint_processor import START_STATE
from keras_stylecap.generation.constraint_table import compile_constraints, is_kept
from keras_stylecap.generation.decoder import as_tensors
from keras_stylecap.generation.feasibility import fewest_words
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import PAD, Vocabulary

WORDS = Vocabulary(["a", "and", "dog", "red", "ugly"])
RULES = plain_rules(WORDS, banned=["ugly"])
STREET = Vocabulary("fire hydrant red dog hot-dog dogs man 's frisbee".split())


def phrases(words, longest):
    return st.lists(st.sampled_from(words), min_size=1, max_size=longest).map(" ".join)


def requests(words, longest):
    choices = st.lists(phrases(words, longest), min_size=1, max_size=2).map(frozenset)
    include = st.lists(choices, min_size=1, max_size=3, unique=True)
    return st.tuples(include, st.lists(phrases(words, 3), max_size=2), st.integers(1, 3))


def table_of(vocabulary, *asked, rules=None, **named):
    rules = as_tensors(rules or plain_rules(vocabulary))
    return compile_constraints(constraints_of(*asked, **named), TokenLookup(vocabulary), rules)


def assume_valid(include, avoid, at_least):
    assume(at_least <= len(include))
    assume(not any(f" {a} " in f" {p} " for a in avoid for choices in include for p in choices))


@settings(max_examples=60)
@given(requests(["fire", "hydrant", "red"], 3))
@example(([{"fire hydrant"}], [], 1))  # "fire fire hydrant" must count.
@example(([{"fire fire hydrant"}, {"hydrant fire"}], ["red fire"], 2))
def test_the_table_accepts_exactly_the_sentences_that_keep_the_constraints(asked):
    assume_valid(*asked)
    table, words = table_of(STREET, *asked), ["fire", "hydrant", "red"]
    sentences = [x for length in range(7) for x in itertools.product(words, repeat=length)]
    ids = np.array([STREET.encode(x)[1:-1] + [PAD] * (6 - len(x)) for x in sentences], "int32")
    accepted = is_kept(table, ids).numpy() & ~table.avoided.numpy()[ids].any(axis=1)
    assert accepted.tolist() == [keeps(x, *asked) for x in sentences]
    shortest = min(map(len, itertools.compress(sentences, accepted)), default=NEVER)
    assert table.distance[START_STATE] <= shortest


@pytest.mark.parametrize(("include", "avoid"), [("ugly", None), ("red dog", "dog")])
def test_a_banned_or_avoided_word_cannot_be_included(include, avoid):
    assert table_of(WORDS, include, avoid, rules=RULES).distance[START_STATE] == NEVER
    assert table_of(WORDS, f"{include}|red red red", avoid, rules=RULES).distance[START_STATE] == 3


@cache
def tiny_search(kind):
    model = toy_model(len(WORDS), **OURS) if kind == "plain" else toy_cvae(len(WORDS), **OUR_CVAE)
    return ToySearch(model, WORDS, RULES), exhaustive(model, WORDS, toy_inputs(1), 5, 0.7)


@pytest.mark.parametrize("kind", ["plain", "latent"])
@settings(max_examples=50)
@given(asked=requests(["a", "and", "dog", "red"], 2))
@example(asked=([{"red dog"}, {"dog red"}], [], 2))
@example(asked=([{"a red dog", "red and"}, {"dog and red"}, {"red a"}], ["and a"], 2))
def test_a_wide_constrained_beam_equals_exhaustive_search(kind, asked):
    decoder, scores = tiny_search(kind)
    assume_valid(*asked)
    table = table_of(WORDS, *asked, rules=RULES)
    search = SearchSettings(beam_width=100, max_words=5, diversity=0)
    found = decoder(toy_inputs(1), search, extra=[table], includes=True)
    expected = {words: score for words, score in scores.items() if keeps(words, *asked)}
    assert [tuple(WORDS.decode(ids)) for ids in found.tokens[found.finished]] == [*expected]
    np.testing.assert_allclose(found.scores[found.finished], [*expected.values()], atol=1e-4)
    assert decoder.compilations == 1  # Whatever the words.
    if expected:
        assert fewest_words(as_tensors(RULES), table) <= min(map(len, expected))


def test_a_narrow_beam_fits_many_unlikely_words_into_the_last_place():
    vocabulary = Vocabulary(f"w{number}" for number in range(40))
    decoder = ToySearch(toy_cvae(len(vocabulary), **OUR_CVAE), vocabulary, plain_rules(vocabulary))
    include = ["w1 w2 w3", "w3 w4", "w9", "w11 w12 w13", "w20|w21 w22", "w30", "w31"]
    avoid = ["w5", "w30 w31"]
    table = table_of(vocabulary, include, avoid)
    assert table.distance[START_STATE] == 11
    search = SearchSettings(beam_width=1, max_words=11, draws=3)
    found = decoder(toy_inputs(), search, extra=[table], includes=True)
    assert found.finished.all()
    for ids in found.tokens[found.finished]:
        assert keeps(vocabulary.decode(ids), [item.split("|") for item in include], avoid)


def test_samples_avoid_words_and_phrases():
    decoder = ToySearch(toy_model(len(WORDS), **OURS), WORDS, RULES)
    search = SearchSettings(method="sample", temperature=5, top_p=1, max_words=6)

    def sampled(avoid):
        found = decoder(toy_inputs(1), search, 200, extra=[table_of(WORDS, avoid=avoid)])
        return " | ".join(" ".join(WORDS.decode(ids)) for ids in found.tokens[0])

    assert all(phrase in sampled([]) for phrase in ("and", "red dog"))
    text = sampled(["and", "red dog"])
    assert "dog red" in text
    assert not re.search("and|red dog", text)


def test_the_shortest_caption_counts_the_ban_list_the_marker_and_the_ending():
    vocabulary = Vocabulary("boy lover with calm dog".split())
    styles = [StyleWords(), StyleWords(markers=("calm",))]
    rules = compile_rules(vocabulary, BanList.parse(["lover <child>"]), styles)

    def fewest(style, strength=1, **asked):
        own = rules._replace(style=np.int32([style]), strength=np.float32([strength]))
        return fewest_words(as_tensors(own), table_of(vocabulary, rules=own, **asked))

    assert fewest(0, include="dog") == 1
    assert fewest(1, include="dog") == 2
    assert fewest(0, include="dog with") == 3
    assert fewest(0, include=["boy", "lover"]) == NEVER
    assert fewest(0, include=["boy", "lover"], at_least=1) == 1
    assert fewest(1, avoid="calm") == NEVER
    assert fewest(1, strength=0.5, avoid="calm") == 1


def test_typing_does_not_matter():
    config = PresetConfig.load(find_preset("senti_attend"))
    clean = Request.of(config, include=["fire hydrant", ["dog", "dogs"], "man 's"], avoid=["red"])
    typed = [" Fire\u00a0 HYDRANT.", "Dogs | dog", "man\u2019s", "fire hydrant"]
    messy = Request.of(config, include=typed, avoid="\ufeffRed\r\n")
    assert ([*messy.include], messy.avoid) == ([*clean.include], clean.avoid)


def test_an_avoided_word_counts_inside_a_hyphenated_one_and_not_in_a_plural():
    table = table_of(STREET, avoid="dog")
    assert STREET.decode(np.flatnonzero(table.avoided)) == ["dog", "hot-dog"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"include": "frisby"}, "'frisby'. Near words: frisbee"),
        ({"avoid": ["red dgo"]}, "'dgo'. Near words: dog"),
        ({"include": ["red Dog"], "avoid": ["DOG"]}, "'red dog' is to be included, but 'dog'"),
        ({"include": "dog, frisbee"}, "could be a list or one phrase"),
        ({"include": ["dog|"]}, "no word"),
        ({"include": [[]]}, "no word"),
        ({"avoid": [3]}, "takes text"),
        ({"include": ["dog", "Dog"], "at_least": 2}, "which is 1"),
        ({"at_least": 1}, "which is 0"),
        ({"include": [f"w{i}" for i in range(9)]}, "limit is 8"),
        ({"include": "red dog " * 33}, "limit is 64"),
    ],
)
def test_bad_constraints_name_the_cause(asked, message):
    with pytest.raises(UsageError, match=message):
        toy_captioner(toy_model(len(STREET)), STREET).generate("missing.jpg", **asked)


def test_the_most_words_that_may_be_included_compile():
    vocabulary = Vocabulary(f"w{number}" for number in range(64))
    include = [" ".join(vocabulary.words[start : start + 8]) for start in range(0, 64, 8)]
    table, ids = table_of(vocabulary, include), vocabulary.encode(vocabulary.words)[1:-1]
    assert table.distance[START_STATE] == 64
    assert is_kept(table, np.int32([ids, ids[::-1]])).numpy().tolist() == [True, False]
