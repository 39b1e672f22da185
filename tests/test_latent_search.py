"""Draws of the latents, the strength of a style, and picking among candidates."""

from itertools import pairwise

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from toys import OUR_CVAE, OURS, ToySearch, exhaustive, plain_rules, toy_cvae, toy_inputs, toy_model

from keras_stylecap.generation.candidates import Candidates, select
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary

WORDS = Vocabulary(["a", "and", "dog", "red", "ugly"])
RULES = plain_rules(WORDS, banned=["ugly"])


def test_each_draw_gives_its_own_best_caption_scored_at_the_priors_mean():
    model, inputs = toy_cvae(len(WORDS), **OUR_CVAE), toy_inputs()
    search = SearchSettings(beam_width=100, max_words=4, draws=4, diversity=3, length_penalty=1.5)
    found = ToySearch(model, WORDS, RULES)(inputs, search, seed=5)
    noise = 3 * np.random.default_rng(5).standard_normal((2, 4, 5, 3), "float32")
    assert len(np.unique(found.tokens[0], axis=0)) > 1
    for row, draw in np.ndindex(2, 4):
        photo = {name: value[row : row + 1] for name, value in inputs.items()}
        best, *_ = exhaustive(model, WORDS, photo | {"noise": noise[row, draw][None, None]}, 4, 1.5)
        assert tuple(WORDS.decode(found.tokens[row, draw])) == best
        at_mean = exhaustive(model, WORDS, photo, 4, 1.5)[best]
        assert found.scores[row, draw] == pytest.approx(at_mean, abs=1e-4)
        log_prob = at_mean * (len(best) + 1) ** 1.5
        assert found.log_probs[row, draw] == pytest.approx(log_prob, abs=1e-3)


def test_guided_draws_are_the_same_with_and_without_xla():
    model = toy_cvae(len(WORDS), **OUR_CVAE)
    search = SearchSettings(beam_width=2, max_words=5, draws=3, guidance=0.5, strength=0.7)
    compiled, eager = (
        ToySearch(model, WORDS, RULES, jit, neutral=0)(toy_inputs(), search, seed=1)
        for jit in (True, False)
    )
    assert compiled.finished.any()
    np.testing.assert_array_equal(compiled.tokens, eager.tokens)
    np.testing.assert_allclose(compiled.scores, eager.scores, atol=1e-5)


@pytest.mark.parametrize("kind", ["plain", "latent"])
def test_strength_blends_the_style_and_prices_an_end_without_a_marker(kind):
    model = toy_model(len(WORDS), **OURS) if kind == "plain" else toy_cvae(len(WORDS), **OUR_CVAE)
    styles = [StyleWords(), StyleWords(markers=("red",)), StyleWords()]
    decoder = ToySearch(
        model, WORDS, compile_rules(WORDS, BanList.parse(["ugly"]), styles), neutral=0
    )
    for strength in (0, 0.3, 0.9, 1):
        search = SearchSettings(
            beam_width=100, max_words=4, length_penalty=0, diversity=0, strength=strength
        )
        found = decoder(toy_inputs(1), search)
        blend = {"style_weights": np.array([[1 - strength, strength, 0]], "float32")}
        expected = {
            words: score if "red" in words else score + np.log(1 - strength)
            for words, score in exhaustive(model, WORDS, toy_inputs(1) | blend, 4, 0).items()
            if "red" in words or strength < 1
        }
        captions = [tuple(WORDS.decode(ids)) for ids in found.tokens[found.finished]]
        scores = dict(zip(captions, found.scores[found.finished], strict=True))
        assert scores == pytest.approx(expected, abs=1e-4)
    assert decoder.compilations == 1


def selected(captions, scores, n, penalty):
    """The captions that `select` picks, in order, with their penalised scores."""
    vocabulary = Vocabulary({word for words in captions for word in words})
    rows = [vocabulary.encode(words)[1:-1] + [0] * (5 - len(words)) for words in captions]
    scores = tf.constant(scores, tf.float32)
    tokens = tf.constant(rows, shape=(len(rows), 5), dtype="int32")
    pool = Candidates(tokens, scores, scores, scores < 1, forms=tokens)
    best, values = select(pool, n, penalty)
    words = (tuple(vocabulary.decode(ids)) for ids in best.tokens.numpy())
    return list(zip(words, values.numpy().tolist(), strict=True))


def test_a_near_copy_gives_way_to_a_different_caption():
    texts = ["a dog runs on grass", "a dog runs on sand", "the puppy plays"]
    first, copy, other = captions = [tuple(text.split()) for text in texts]
    scores = [-1, -1.125, -1.5]
    assert selected(captions, scores, 2, 0.0) == [(first, -1), (copy, -1.125)]
    assert selected(captions, scores, 5, 1.0) == [(first, -1), (other, -1.5), (copy, -1.875)]


@given(
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(tuple), max_size=9),
    st.integers(1, 6),
    st.sampled_from([0.0, 0.7, 5.0]),
)
def test_selection_equals_one_on_strings(captions, n, penalty):
    rng = np.random.default_rng(n)
    scores = {words: -rng.random() for words in captions}
    left, used, expected = {w: set(pairwise(w)) or {w} for w in scores}, set(), []
    while left and len(expected) < n:
        worth = {w: scores[w] - penalty * len(own & used) / len(own) for w, own in left.items()}
        best = max(worth, key=worth.get)
        expected.append((best, pytest.approx(worth[best], abs=1e-5)))
        used |= left.pop(best)
    found = selected(captions, [scores[words] for words in captions], n, penalty)
    assert found == expected
    assert found == sorted(found, key=lambda pick: -pick[1])
