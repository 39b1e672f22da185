"""The costs of unconfirmed and of ill-matched words, against the sums written out."""

import math

import numpy as np
import pytest
from keras import ops

from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.decoder import as_tensors
from keras_stylecap.generation.evidence_costs import EvidenceCosts
from keras_stylecap.text.claims import claims, word_class
from keras_stylecap.text.vocabulary import Vocabulary

WORDS = Vocabulary("a dog red blue ball sky on in rock sits with".split())


def cost_of(processor, caption):
    """Of the words and the end."""
    processor = as_tensors(processor)
    state, total = processor.start(1), 0.0
    for position, token in enumerate(WORDS.encode(caption.split())[1:]):
        total -= float(processor.penalty(state, ops.zeros((1, 9), "int32"), position)[0, token])
        state = processor.advance(state, ops.convert_to_tensor([token], "int32"))
    return total


def test_a_word_costs_where_people_never_put_it(tmp_path):
    texts = ["a dog on a rock", "a ball in a sky"] * 200
    counted = Collocations.of([text.split() for text in texts], WORDS)
    (tmp_path / "file").write_bytes(counted.as_bytes())
    costs = Collocations.load(tmp_path / "file").costs(WORDS)
    assert [cost_of(costs, text) for text in texts[:2]] == [0, 0]
    # "On a" comes 200 times, and "sky" is one word in 12.
    assert cost_of(costs, "a dog on a sky") == pytest.approx(math.log(200 / 12 + 1), abs=1 / 16)


def test_a_modifier_claims_the_subject_or_else_its_own_noun():
    words = "a red dog on a blue ball".split()
    assert claims(words, {"red", "blue"}) == ["a", "red", "dog", "on", "a", "blue ball", "ball"]
    index = {word: place for place, word in enumerate(WORDS.tokens)}

    def table(dtype, **values):
        return np.array([values.get(word, 0) for word in index], dtype)

    costs = EvidenceCosts(
        words=table("float32", red=1, blue=100, rock=20)[None],
        # Rows: no modifier, red, blue. Columns: any other noun, ball.
        phrases=np.array([[[0, 0], [7, 5], [2, 3]]], "float32"),
        modifier_row=table("int32", red=1, blue=2),
        noun_column=table("int32", ball=1),
        word_class=np.array([word_class(word) for word in index], "int32"),
        is_posture=WORDS.mask({"sits"}),
        is_padding=WORDS.mask({"with"}),
    )
    assert cost_of(costs, " ".join(words)) == 1 + 3
    assert cost_of(costs, "a blue dog on a red rock") == 100 + 7 + 20
    assert cost_of(costs, "a dog sits") > cost_of(costs, "a dog sits on a ball") == 0
    assert cost_of(costs, "a dog with a ball") > 0
