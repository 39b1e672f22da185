"""An export's constraints and selection, against those on strings."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from keras import tree
from toys import plain_rules

from keras_stylecap import UsageError
from keras_stylecap.generation import selection
from keras_stylecap.generation.constraint_table import NEVER, START_STATE, compile_constraints
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.serving.graph_constraints import GraphVocabulary
from keras_stylecap.serving.graph_table import compile_in_graph, is_kept
from keras_stylecap.serving.pool import Pool, select
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import PAD, Vocabulary

WORDS = ["dog", "red", "fire"]
VOCABULARY = Vocabulary([*WORDS, "ugly", "hot-dog", "man", "'s", "is", "n't", "caf\u00e9"])
IN_GRAPH = GraphVocabulary(VOCABULARY)
RULES = tree.map_structure(
    lambda x: x if x is None else tf.constant(x), plain_rules(VOCABULARY, ["ugly"])
)
CAPTIONS = [c for length in range(1, 5) for c in itertools.product(WORDS, repeat=length)]
TEXT = tf.TensorSpec([], tf.string)
parse = tf.function(IN_GRAPH.parse, [TEXT, TEXT], autograph=False)

phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
items = st.lists(phrases, min_size=1, max_size=2).map("|".join)


def ids(captions, places=4):
    rows = [VOCABULARY.encode(words)[1:-1] + [PAD] * (places - len(words)) for words in captions]
    return np.array(rows, "int32")


@tf.function(input_signature=[TEXT, TEXT], autograph=False)
def table_of(include, avoid):
    table = compile_in_graph(IN_GRAPH.parse(include, avoid)[0], IN_GRAPH, RULES, tf.constant(0))
    return table, is_kept(table, tf.constant(ids(CAPTIONS)))


@settings(max_examples=150)
@given(st.lists(items, max_size=3), st.lists(phrases, max_size=2))
def test_the_table_accepts_exactly_the_captions_that_keep_the_constraints(include, avoid):
    try:
        constraints = Constraints.parse(VOCABULARY, include, avoid)
    except UsageError:
        assume(False)
    table, kept = table_of(",".join(include), ",".join(avoid))
    kept = kept.numpy() & ~table.avoided.numpy()[ids(CAPTIONS)].any(axis=1)
    assert kept.tolist() == [constraints.kept_by(words) for words in CAPTIONS]
    expected = compile_constraints(constraints, VOCABULARY)
    np.testing.assert_array_equal(table.avoided, expected.avoided)
    assert min(table.distance[START_STATE], NEVER) == expected.distance[START_STATE]


@pytest.mark.parametrize(("include", "avoid"), [("ugly", ""), ("red dog", "dog")])
def test_a_banned_or_avoided_word_cannot_be_included(include, avoid):
    assert table_of(include, avoid)[0].distance[START_STATE] == NEVER
    assert table_of(f"{include}|fire fire fire", avoid)[0].distance[START_STATE] == 3


@pytest.mark.parametrize(
    "typed",
    [
        "  Red   DOG ",
        "man\u2019s dog.",
        "'dog'",
        '"red\tdog"\r',
        "dog isn't red",
        "Hot-Dog -- red -",
        "CAF\u00c9",
        "\ufeffred\u00a0dog",
    ],
)
def test_typed_words_are_cut_as_in_python_and_joined_again(typed):
    found, error = parse(typed, "")
    assert error == ""
    assert found.include.numpy().tolist() == [" ".join(tokenize(typed)).encode()]
    [text] = IN_GRAPH.texts(IN_GRAPH.ids(found.include)).numpy()
    assert text.decode() == detokenize(tokenize(typed))


@pytest.mark.parametrize(
    ("include", "avoid", "message"),
    [
        ("dog, Zebra", "yak", "'zebra', 'yak'"),
        ("<end>", "", "'end'"),
        ("!?", "", "no word"),
        (b"\xff\xfe", "", "no word"),
        ("", "dog," * 501, "2,000 bytes"),
        (",".join("dog " * count for count in range(1, 10)), "", "limit is 8"),
        ("dog " * 33, "red " * 32, "64 words"),
    ],
)
def test_bad_words_get_a_message(include, avoid, message):
    assert message in parse(include, avoid)[1].numpy().decode()


@settings(max_examples=40)
@given(st.lists(st.sampled_from(CAPTIONS), min_size=1, max_size=9), st.integers(1, 5))
def test_selection_picks_what_python_picks(captions, n):
    rng = np.random.default_rng(n)
    scores = {words: -rng.random() for words in captions}
    pool = Pool(tf.constant(ids(captions)), tf.constant([scores[words] for words in captions]))
    best, worths = select(pool, n, 0.7)
    expected = selection.select(scores, n, 0.7)
    np.testing.assert_array_equal(best.tokens, ids(expected))
    np.testing.assert_allclose(worths, list(expected.values()), atol=1e-6)
