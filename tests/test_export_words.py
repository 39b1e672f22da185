"""Text typed into an export, against Python's reading of it."""

import sys
import unicodedata

import pytest
import tensorflow as tf

from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import first_error
from keras_stylecap.serving.typed_text import TextParser
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import Vocabulary

VOCABULARY = Vocabulary("dog red fire hot-dog man 's is n't caf\u00e9 \u30ac\u30b9".split())
LOOKUP, PARSER = TokenLookup(VOCABULARY), TextParser("".join(VOCABULARY.words))
TEXT = tf.TensorSpec([], tf.string)


@tf.function(input_signature=[TEXT, TEXT], autograph=False)
def parse(include, avoid):
    found, error = PARSER.constraints(include, avoid)
    return found, first_error((error != "", error), (True, found.error(LOOKUP)))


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
        "\uff32\uff25\uff24 \ufb01re",  # Full-width letters, and a ligature.
        "CAFE\u0301",  # A combining accent.
        "\U0001d403\U0001d40e\U0001d406",  # Mathematical bold.
        "\uff76\uff9e\uff7d",  # Half-width katakana, which compose only once they are widened.
    ],
)
def test_typed_words_are_cut_as_in_python_and_joined_again(typed):
    found, error = parse(typed, "")
    assert error == ""
    assert found.include.numpy().tolist() == [" ".join(tokenize(typed)).encode()]
    [text] = LOOKUP.texts(LOOKUP.ids(found.include)).numpy()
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


def test_each_character_that_nfkc_changes_is_changed_as_in_python():
    characters = map(chr, range(sys.maxunicode + 1))
    changed = [c for c in characters if not unicodedata.is_normalized("NFKC", c)]
    assert len(changed) > 4000
    for start in range(0, len(changed), 200):
        text = " ".join(changed[start : start + 200])
        found = PARSER.normalised(text).numpy().decode()
        assert found.split() == unicodedata.normalize("NFKC", text).lower().split()
