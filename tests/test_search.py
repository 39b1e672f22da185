import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from keras import ops
from toys import (
    OURS,
    ToySearch,
    exhaustive,
    is_well_formed,
    log_softmax,
    plain_rules,
    toy_inputs,
    toy_model,
)

from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.logits_processor import mask
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.pruning import best_overall
from keras_stylecap.generation.search_settings import SearchSettings, StyleOptions
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.word_rules import FORBIDDEN, compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import END, START, Vocabulary
from keras_stylecap.vision.feature_extractor import FeatureExtractor, PhotoFeatures

WORDS = Vocabulary(["a", "and", "dog", "red", "ugly"])
RULES = plain_rules(WORDS, banned=["ugly"])


class Bigrams:
    """A model whose next word depends on the last one alone."""

    def __init__(self, vocabulary, table):
        logits = np.full((len(vocabulary),) * 2, -1e4, "float32")
        for last, row in table.items():
            for word, probability in row.items():
                place = vocabulary.tokens.index(last), vocabulary.tokens.index(word)
                logits[place] = np.log(probability)
        self.logits = logits

    def begin(self, inputs, samples):
        return None, ops.repeat(inputs["style"], samples)

    def step(self, condition, tokens, state):
        return ops.take(self.logits, tokens, axis=0), state


def run(words, table, n=1, rules=None, **settings):
    vocabulary = Vocabulary(words.split())
    decoder = ToySearch(Bigrams(vocabulary, table), vocabulary, (rules or plain_rules)(vocabulary))
    inputs = {"style": np.zeros(1, "int32")}
    found = decoder(inputs, SearchSettings(**settings), n)
    return [" ".join(vocabulary.decode(ids)) for ids in found.tokens[0]], found


@pytest.mark.parametrize("words", [30, 2999])
def test_pruning_keeps_the_best_of_a_full_sort(words):
    totals = np.random.default_rng(words).normal(size=(6, words)).astype("float32")
    totals[1, -4:] += 9  # The best may all lie in one block.
    kept, by_search = best_overall(ops.convert_to_tensor(totals), 3), totals.reshape(2, -1)
    np.testing.assert_array_equal(kept.beam * words + kept.word, np.argsort(-by_search)[:, :3])
    np.testing.assert_array_equal(kept.threshold[:, 0], np.sort(by_search)[:, -6])


def test_a_search_for_one_caption_stops_sooner_with_the_same_best():
    search, steps = ToySearch(toy_model(len(WORDS)), WORDS, RULES), []
    for seed in range(12):
        inputs, settings = toy_inputs(1, seed), SearchSettings(length_penalty=0.3)
        one, every = (search(inputs, settings, settled=np.int32([x])) for x in (1, 5))
        np.testing.assert_array_equal(one.tokens[:, 0], every.tokens[:, 0])
        steps.append(every.steps - one.steps)
    assert min(steps) >= 0 < max(steps)


def photo_of(inputs, row):
    return {name: value[row : row + 1] for name, value in inputs.items()}


@pytest.mark.parametrize("seed", range(2))
def test_a_wide_beam_equals_exhaustive_search(seed):
    model, inputs = toy_model(len(WORDS), seed, **OURS), toy_inputs(3, seed)
    decoder = ToySearch(model, WORDS, RULES)
    for penalty in (0, 0.7, 2):
        found = decoder(inputs, SearchSettings(beam_width=100, max_words=4, length_penalty=penalty))
        for row in range(3):
            expected = exhaustive(model, WORDS, photo_of(inputs, row), 4, penalty)
            count = len(expected)
            assert 20 < count < 100
            assert [tuple(WORDS.decode(ids)) for ids in found.tokens[row, :count]] == [*expected]
            np.testing.assert_allclose(found.scores[row, :count], [*expected.values()], atol=1e-4)
            sums = exhaustive(model, WORDS, photo_of(inputs, row), 4, 0)
            log_probs = [sums[words] for words in expected]
            np.testing.assert_allclose(found.log_probs[row, :count], log_probs, atol=1e-4)
            assert not found.tokens[row, count:].any()
            assert found.finished[row].sum() == count


def test_samples_are_well_formed_and_scored_as_by_teacher_forcing():
    model, photo = toy_model(len(WORDS), **OURS), toy_inputs(1)
    settings = SearchSettings(method="sample", temperature=3, top_p=1, max_words=6)
    found = ToySearch(model, WORDS, RULES)(photo, settings, 400)
    expected = exhaustive(model, WORDS, photo, 6, settings.length_penalty)
    assert 100 < found.finished.sum() < 400
    for ids, score, ended in zip(found.tokens[0], found.scores[0], found.finished[0], strict=True):
        assert not {START, END, 3} & set(ids)
        words = tuple(WORDS.decode(ids))
        while not ended and words[-1:] in (("a",), ("and",)):  # The pipeline trims a cut caption.
            words = words[:-1]
        assert not words or is_well_formed(words)
        assert not ended or score == pytest.approx(expected[words], abs=1e-4)
    sums = exhaustive(model, WORDS, photo, 6, 0)
    log_probs = [sums[tuple(WORDS.decode(ids))] for ids in found.tokens[found.finished]]
    np.testing.assert_allclose(found.log_probs[found.finished], log_probs, atol=1e-4)


@pytest.mark.parametrize("method", ["beam", "greedy", "sample"])
def test_xla_equals_eager_and_holds_one_while_loop(method):
    model, settings = toy_model(len(WORDS), **OURS), SearchSettings(method=method, max_words=6)
    decoders = [ToySearch(model, WORDS, RULES, jit_compile) for jit_compile in (True, False)]
    compiled, eager = (d(toy_inputs(), settings, 4) for d in decoders)
    assert compiled.tokens.any()
    np.testing.assert_array_equal(compiled.tokens, eager.tokens)
    np.testing.assert_allclose(compiled.scores, eager.scores, atol=1e-5)
    [traced] = decoders[0].decoder.compiled.graph._list_all_concrete_functions()
    assert traced.function_def.attr["_XlaMustCompile"].b
    assert sum("While" in op.type for op in traced.graph.get_operations()) == 1


def test_a_photos_beam_does_not_depend_on_its_batch():
    decoder, inputs = ToySearch(toy_model(len(WORDS), **OURS), WORDS, RULES), toy_inputs(4)
    together = decoder(inputs, SearchSettings(beam_width=3))
    for row in range(4):
        alone = decoder(photo_of(inputs, row), SearchSettings(beam_width=3))
        np.testing.assert_array_equal(alone.tokens[0], together.tokens[row])
    assert decoder.compilations == 2


@pytest.mark.parametrize("method", ["beam", "greedy"])
def test_one_search_with_settings_for_each_row_equals_the_rows_alone(method):
    styles = [StyleWords(), StyleWords(markers=("red",), bias={"red": 1}), StyleWords()]
    rules = compile_rules(WORDS, BanList.parse(["ugly"]), styles)
    search = ToySearch(toy_model(len(WORDS), **OURS), WORDS, rules, neutral=0)
    inputs = toy_inputs(4)  # In the styles 1, 2, 0 and 1.
    by_photo = {
        "strength": [1, 0.7, 1, 0.3],
        "guidance": [0.2, 1.5, 0.4, 0.8],
        "length_penalty": [0, 0.7, 2, 1.2],
    }
    shared = SearchSettings(method=method, beam_width=3, max_words=6, guidance=1)
    together = search(inputs, shared, **by_photo)
    assert together.tokens[:, 0, 0].all()
    for row in range(4):
        own = shared.changed(**{name: values[row] for name, values in by_photo.items()})
        alone = search(photo_of(inputs, row), own)
        np.testing.assert_array_equal(alone.tokens[0], together.tokens[row])
        np.testing.assert_allclose(alone.scores[0], together.scores[row], atol=1e-4)


class AtMostOnce(NamedTuple):
    """A logits processor whose state says whether a caption has used `word`."""

    word: np.ndarray

    def start(self, rows):
        return ops.zeros((rows,), "bool")

    def bias(self, state):
        return 0.0

    def penalty(self, state, tokens, position):
        return mask(~(state[:, None] & (ops.arange(len(WORDS)) == self.word)))

    def advance(self, state, words):
        return state | (words == self.word)


def test_the_search_takes_a_processor_that_it_does_not_know():
    model, photo = toy_model(len(WORDS), **OURS), toy_inputs(1)
    once = AtMostOnce(np.int32(WORDS.tokens.index("dog")))
    settings = SearchSettings(beam_width=100, max_words=4)
    found = ToySearch(model, WORDS, RULES)(photo, settings, extra=[once])
    every = exhaustive(model, WORDS, photo, 4, settings.length_penalty)
    expected = {words: score for words, score in every.items() if words.count("dog") < 2}
    assert len(expected) < len(every)
    assert [tuple(WORDS.decode(ids)) for ids in found.tokens[found.finished]] == [*expected]
    np.testing.assert_allclose(found.scores[found.finished], [*expected.values()], atol=1e-4)


GARDEN_PATH = {
    "<start>": {"big": 0.6, "cat": 0.4},
    "big": {"dog": 0.4, "cow": 0.3, "cat": 0.3},
    **{noun: {"<end>": 1} for noun in ("dog", "cow", "cat")},
}


@pytest.mark.parametrize(
    ("settings", "best"),
    [
        ({"method": "greedy"}, "big dog"),
        ({"length_penalty": 0, "beam_width": 2}, "cat"),
        ({"length_penalty": 2, "beam_width": 2}, "big dog"),
    ],
)
def test_each_search_finds_its_own_best_and_stops_once_all_have_ended(settings, best):
    texts, found = run("big cat cow dog", GARDEN_PATH, **settings)
    assert texts[0] == best
    assert found.steps == 3


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [
        (1, 1, [0.5, 0.3, 0.15, 0.05]),
        (1, 0.7, [0.625, 0.375, 0, 0]),
        (0.5, 1, np.array([0.25, 0.09, 0.0225, 0.0025]) / 0.365),
        (1, 1e-9, [1, 0, 0, 0]),
    ],
)
def test_sampling_draws_from_the_tempered_nucleus(temperature, top_p, expected):
    first = {"dog": 0.5, "cat": 0.3, "hen": 0.15, "cow": 0.05}
    table = {"<start>": first} | {word: {"<end>": 1} for word in first}
    texts, _ = run(
        "cat cow dog hen", table, 4000, method="sample", temperature=temperature, top_p=top_p
    )
    shares = np.array([Counter(texts)[word] for word in first]) / 4000
    np.testing.assert_allclose(shares, expected, atol=0.02)
    np.testing.assert_array_equal(shares == 0, np.array(expected) == 0)


@pytest.mark.parametrize("top_p", [0.2, 0.9])
def test_a_nucleus_of_hundreds_of_words_is_sampled_whole(top_p):
    first = {f"w{rank}": 1 - rank / 1e5 for rank in range(600)}
    table = {"<start>": first} | {word: {"<end>": 1} for word in first}
    settings = {"method": "sample", "temperature": 1, "top_p": top_p, "max_words": 1}
    texts, _ = run(" ".join(first), table, 2000, **settings)
    assert max(int(text[1:]) for text in texts) == pytest.approx(600 * top_p, abs=3)


@pytest.mark.parametrize("method", ["beam", "greedy", "sample"])
def test_when_nothing_ends_the_best_unfinished_caption_is_cut_at_a_whole_word(method):
    def endless(vocabulary):
        rules = plain_rules(vocabulary)
        rules.next_state[:, END] = FORBIDDEN
        return rules

    chain = "<start> dog runs with a ball".split()
    table = {last: {word: 1} for last, word in itertools.pairwise(chain)}
    vocabulary = Vocabulary("a ball dog runs with".split())
    pipeline = CaptionPipeline(
        FeatureExtractor(None),
        Decoder(Bigrams(vocabulary, table)),
        vocabulary,
        endless(vocabulary),
        ["neutral"],
    )
    options = StyleOptions(style=0, search=SearchSettings(method=method, max_words=4))
    found = pipeline(PhotoFeatures({}, np.int64(0), np.False_), SelectedOptions([options]))
    assert pipeline.texts(found) == ["dog runs"]
    assert not found.finished[0]
    assert -1 < found.scores[0] <= 0


def test_an_unlikely_end_does_not_beat_whole_captions():
    foods = "cake fruit bread".split()
    table = {
        "<start>": {"table": 1},
        "table": {"<end>": 0.2, "with": 0.4, "of": 0.4},
        **{link: dict.fromkeys(foods, 1 / 3) for link in ("with", "of")},
        **{food: {"<end>": 1} for food in foods},
    }
    texts, _ = run("table with of cake fruit bread", table, beam_width=1, length_penalty=0)
    assert len(texts[0].split()) == 3


@pytest.mark.parametrize(("penalty", "best"), [(0, "dog with dog"), (1, "dog with cat")])
def test_the_repetition_penalty_turns_to_a_new_word(penalty, best):
    table = {"<start>": {"dog": 1}, "dog": {"with": 1}, "with": {"dog": 0.6, "cat": 0.4}}
    texts, _ = run("cat dog with", table, method="greedy", max_words=3, repetition_penalty=penalty)
    assert texts[0] == best


def test_guided_scores_equal_two_teacher_forced_passes():
    model, inputs = toy_model(len(WORDS), **OURS), toy_inputs()
    settings = SearchSettings(beam_width=3, guidance=0.8, length_penalty=0, max_words=5)
    found = ToySearch(model, WORDS, RULES, neutral=0)(inputs, settings)
    assert found.finished.all()
    for row, beam in itertools.product(range(2), range(3)):
        tokens = np.array([WORDS.encode(WORDS.decode(found.tokens[row, beam]))])
        batch = photo_of(inputs, row) | {"tokens": tokens}
        styled, plain = (
            log_softmax(model(batch | {"style": style})["logits"][0].numpy())
            for style in (batch["style"], 0 * batch["style"])
        )
        guided = log_softmax(1.8 * styled - 0.8 * plain)
        expected = guided[range(len(guided)), tokens[0, 1:]].sum()
        assert found.scores[row, beam] == pytest.approx(expected, abs=1e-4)


def test_a_styles_bias_acts_until_it_has_a_marker():
    def biased(vocabulary):
        style = StyleWords(markers=("calm", "sunny"), bias={"sunny": 2})
        return compile_rules(vocabulary, BanList(), [style])

    table = {
        "<start>": {"calm": 0.7, "sunny": 0.3},
        "sunny": {"day": 1},
        "day": {"<end>": 0.6, "sunny": 0.4},
    }
    texts, _ = run("calm day sunny", table, rules=biased, method="greedy")
    assert texts == ["sunny day"]
