import itertools
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from toys import OUR_CVAE, OURS, exhaustive, plain_rules, toy_cvae, toy_inputs, toy_model

from keras_stylecap import UsageError
from keras_stylecap.generation.constraint_table import START_STATE, compile_constraints
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.feasibility import fewest_words
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary

WORDS = Vocabulary(["a", "and", "dog", "red", "ugly"])
RULES = plain_rules(WORDS, banned=["ugly"])
STREET = Vocabulary("fire hydrant red dog hot-dog dogs man 's frisbee".split())


def phrases(words, longest):
    return st.lists(st.sampled_from(words), min_size=1, max_size=longest).map(" ".join)


def requests(words, longest):
    choices = st.lists(phrases(words, longest), min_size=1, max_size=2).map(frozenset)
    include = st.lists(choices, min_size=1, max_size=3, unique=True)
    return st.tuples(include, st.lists(phrases(words, 3), max_size=2), st.integers(1, 3))


def parsed(vocabulary, include, avoid, at_least):
    assume(at_least <= len(include))
    assume(not any(f" {a} " in f" {p} " for a in avoid for choices in include for p in choices))
    return Constraints.parse(vocabulary, include, avoid, at_least)


def keeps(words, include, avoid, at_least):
    """What the constraints mean, on strings."""
    text = f" {' '.join(words)} "
    met = sum(any(f" {phrase} " in text for phrase in choices) for choices in include)
    return met >= at_least and not any(f" {phrase} " in text for phrase in avoid)


@settings(max_examples=60)
@given(requests(["fire", "hydrant", "red"], 3))
@example(([{"fire hydrant"}], [], 1))  # "fire fire hydrant" must count.
@example(([{"fire fire hydrant"}, {"hydrant fire"}], ["red fire"], 2))
def test_the_table_accepts_exactly_the_sentences_that_keep_the_constraints(asked):
    constraints = parsed(STREET, *asked)
    table, shortest = compile_constraints(constraints, STREET), 7
    for length in range(7):
        for words in itertools.product(["fire", "hydrant", "red"], repeat=length):
            state, ids = START_STATE, STREET.encode(words)[1:-1]
            for word in ids:
                state = table.next_state[state, table.column[word]]
            accepted = table.distance[state] == 0 and not table.avoided[ids].any()
            assert accepted == keeps(words, *asked) == constraints.kept_by(words)
            shortest = min(shortest, length) if accepted else shortest
    assert table.distance[START_STATE] <= shortest or shortest == 7


@cache
def tiny_search(kind):
    model = toy_model(len(WORDS), **OURS) if kind == "plain" else toy_cvae(len(WORDS), **OUR_CVAE)
    return Decoder(model, RULES), exhaustive(model, WORDS, toy_inputs(1), 5, 0.7)


@pytest.mark.parametrize("kind", ["plain", "latent"])
@settings(max_examples=50)
@given(asked=requests(["a", "and", "dog", "red"], 2))
@example(asked=([{"red dog"}, {"dog red"}], [], 2))
@example(asked=([{"a red dog", "red and"}, {"dog and red"}, {"red a"}], ["and a"], 2))
def test_a_wide_constrained_beam_equals_exhaustive_search(kind, asked):
    decoder, scores = tiny_search(kind)
    table = compile_constraints(parsed(WORDS, *asked), WORDS)
    search = SearchSettings(beam_width=100, max_words=5, diversity=0)
    found = decoder(toy_inputs(1), search, constraints=table)
    expected = {words: score for words, score in scores.items() if keeps(words, *asked)}
    assert [tuple(WORDS.decode(ids)) for ids in found.tokens[found.ended]] == [*expected]
    np.testing.assert_allclose(found.scores[found.ended], [*expected.values()], atol=1e-4)
    assert decoder._search.experimental_get_tracing_count() == 1  # Whatever the words.
    if expected:
        assert fewest_words(RULES, table, 0, True) <= min(map(len, expected))


def test_a_narrow_beam_fits_many_unlikely_words_into_the_last_place():
    vocabulary = Vocabulary(f"w{number}" for number in range(40))
    decoder = Decoder(toy_cvae(len(vocabulary), **OUR_CVAE), plain_rules(vocabulary))
    include = ["w1 w2 w3", "w3 w4", "w9", "w11 w12 w13", "w20|w21 w22", "w30", "w31"]
    constraints = Constraints.parse(vocabulary, include, ["w5", "w30 w31"])
    table = compile_constraints(constraints, vocabulary)
    assert table.distance[START_STATE] == 11
    search = SearchSettings(beam_width=1, max_words=11, draws=3)
    found = decoder(toy_inputs(), search, rng=np.random.default_rng(0), constraints=table)
    assert found.ended.all()
    assert all(constraints.kept_by(vocabulary.decode(ids)) for ids in found.tokens[found.ended])


def test_samples_avoid_words_and_phrases():
    decoder = Decoder(toy_model(len(WORDS), **OURS), RULES)
    search = SearchSettings(method="sample", temperature=5, top_p=1, max_words=6)

    def sampled(avoid):
        table = compile_constraints(Constraints.parse(WORDS, avoid=avoid), WORDS)
        found = decoder(toy_inputs(1), search, 200, np.random.default_rng(0), table)
        return " | ".join(" ".join(WORDS.decode(ids)) for ids in found.tokens[0])

    assert all(phrase in sampled([]) for phrase in ("and", "red dog"))
    text = sampled(["and", "red dog"])
    assert "dog red" in text
    assert not re.search("and|red dog", text)


def test_the_shortest_caption_counts_the_ban_list_the_marker_and_the_ending():
    vocabulary = Vocabulary("boy lover with calm dog".split())
    styles = [StyleWords(), StyleWords(markers=("calm",))]
    rules = compile_rules(vocabulary, BanList.parse(["lover <child>"]), styles)

    def fewest(style, needs_marker=True, **asked):
        table = compile_constraints(Constraints.parse(vocabulary, **asked), vocabulary)
        return fewest_words(rules, table, style, needs_marker)

    assert fewest(0, include="dog") == 1
    assert fewest(1, include="dog") == 2
    assert fewest(0, include="dog with") == 3
    assert fewest(0, include=["boy", "lover"]) is None
    assert fewest(0, include=["boy", "lover"], at_least=1) == 1
    assert fewest(1, avoid="calm") is None
    assert fewest(1, needs_marker=False, avoid="calm") == 1


def test_typing_does_not_matter():
    clean = Constraints.parse(STREET, ["fire hydrant", ["dog", "dogs"], "man 's"], ["red"])
    typed = [" Fire\u00a0 HYDRANT.", "Dogs | dog", "man\u2019s", "fire hydrant"]
    assert Constraints.parse(STREET, typed, "\ufeffRed\r\n") == clean


def test_an_avoided_word_counts_inside_a_hyphenated_one_and_not_in_a_plural():
    table = compile_constraints(Constraints.parse(STREET, avoid="dog"), STREET)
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
        Constraints.parse(STREET, **asked)


def test_a_machine_past_the_limit_is_refused():
    vocabulary = Vocabulary(f"w{number}" for number in range(64))
    include = [" ".join(vocabulary.words[start : start + 8]) for start in range(0, 64, 8)]
    with pytest.raises(UsageError, match="too many ways"):
        compile_constraints(Constraints.parse(vocabulary, include), vocabulary)
