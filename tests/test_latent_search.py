"""Draws of the latents, the strength of a style, and picking among candidates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import OUR_CVAE, OURS, exhaustive, plain_rules, toy_cvae, toy_inputs, toy_model

from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.selection import select
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import Vocabulary

WORDS = Vocabulary(["a", "and", "dog", "red", "ugly"])
RULES = plain_rules(WORDS, banned=["ugly"])


def test_each_draw_gives_its_own_best_caption_scored_at_the_priors_mean():
    model, inputs = toy_cvae(len(WORDS), **OUR_CVAE), toy_inputs()
    search = SearchSettings(beam_width=100, max_words=4, draws=4, diversity=3, length_penalty=1.5)
    found = Decoder(model, RULES)(inputs, search, rng=np.random.default_rng(5))
    noise = 3 * np.random.default_rng(5).standard_normal((2, 4, 5, 3), "float32")
    assert len(np.unique(found.tokens[0], axis=0)) > 1
    for row, draw in np.ndindex(2, 4):
        photo = {name: value[row : row + 1] for name, value in inputs.items()}
        best, *_ = exhaustive(model, WORDS, photo | {"noise": noise[row, draw][None, None]}, 4, 1.5)
        assert tuple(WORDS.decode(found.tokens[row, draw])) == best
        at_mean = exhaustive(model, WORDS, photo, 4, 1.5)[best]
        assert found.scores[row, draw] == pytest.approx(at_mean, abs=1e-4)


def test_guided_draws_are_the_same_with_and_without_xla():
    model = toy_cvae(len(WORDS), **OUR_CVAE)
    search = SearchSettings(beam_width=2, max_words=5, draws=3, guidance=0.5, strength=0.7)
    compiled, eager = (
        Decoder(model, RULES, jit, neutral=0)(toy_inputs(), search, rng=np.random.default_rng(1))
        for jit in (True, False)
    )
    assert compiled.ended.any()
    np.testing.assert_array_equal(compiled.tokens, eager.tokens)
    np.testing.assert_allclose(compiled.scores, eager.scores, atol=1e-5)


@pytest.mark.parametrize("kind", ["plain", "latent"])
def test_strength_blends_the_style_and_prices_an_end_without_a_marker(kind):
    model = toy_model(len(WORDS), **OURS) if kind == "plain" else toy_cvae(len(WORDS), **OUR_CVAE)
    styles = [StyleWords(), StyleWords(markers=("red",)), StyleWords()]
    decoder = Decoder(model, compile_rules(WORDS, BanList.parse(["ugly"]), styles), neutral=0)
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
        captions = [tuple(WORDS.decode(ids)) for ids in found.tokens[found.ended]]
        scores = dict(zip(captions, found.scores[found.ended], strict=True))
        assert scores == pytest.approx(expected, abs=1e-4)
    assert decoder._search.experimental_get_tracing_count() == 1


def test_a_near_copy_gives_way_to_a_different_caption():
    texts = {"a dog runs on grass": -1.0, "a dog runs on sand": -1.1, "the puppy plays": -1.5}
    scores = {tuple(text.split()): score for text, score in texts.items()}
    first, copy, other = scores
    assert select(scores, 2, 0) == {first: -1, copy: -1.1}
    assert [*select(scores, 5, 1).items()] == [(first, -1), (other, -1.5), (copy, -1.85)]


@given(
    st.dictionaries(st.lists(st.sampled_from("abc"), min_size=1).map(tuple), st.floats(-9, 0)),
    st.integers(1, 6),
    st.floats(0, 5),
)
def test_picks_are_best_first_and_asking_for_more_only_adds(scores, n, penalty):
    picked = select(scores, n, penalty)
    assert len(picked) == min(n, len(scores))
    assert [*picked.values()] == sorted(picked.values(), reverse=True)
    assert [*select(scores, n + 1, penalty)][: len(picked)] == [*picked]
