"""Copying a name, against enumeration and teacher forcing."""

import itertools
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from toys import (
    COPYING,
    ToySearch,
    copying_batch,
    log_softmax,
    plain_rules,
    toy_concepts,
    toy_inputs,
    toy_model,
)

from keras_stylecap import SentiAttend
from keras_stylecap.generation.constraint_table import compile_constraints
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.copying import CopyingModel
from keras_stylecap.generation.decoder import as_tensors
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.models.concept_reader import FEATURE_DIM
from keras_stylecap.text.vocabulary import END, PAD, START, UNKNOWN, Vocabulary

OWN, ALL = 12, 15  # The model's words, and those with the ones that can only be copied.


def segmentations(words, names):
    """Each way to write `words`, as pieces: a length, and the number of a name or None."""
    if not words:
        yield []
        return
    pieces = [(1, None)] * (words[0] < OWN)
    pieces += [(len(x), number) for number, x in enumerate(names) if x and words[: len(x)] == x]
    for piece in pieces:
        yield from ([piece, *rest] for rest in segmentations(words[piece[0] :], names))


def by_enumeration(model, photo, words, names):
    """The probability of each segmentation, by teacher forcing."""
    for pieces in segmentations(words, [form for forms in names for form in forms]):
        copies = [0 if x is None else 1 + x for length, x in pieces for _ in range(length)]
        given = {"tokens": np.array([[START, *words]]), "copies": np.array([[0, *copies]])}
        log_probs = log_softmax(model(photo | given)["logits"].numpy()[0].astype("float64"))
        starts = itertools.accumulate([length for length, _ in pieces[:-1]], initial=0)
        yield np.exp(
            sum(
                log_probs[at, words[at] if name is None else OWN + name]
                for at, (_, name) in zip(starts, pieces, strict=True)
            )
        )


def by_steps(model, photo, words):
    copying, total = CopyingModel(model, ALL), 0
    condition, state = copying.begin(photo, 1)
    for last, word in itertools.pairwise([START, *words]):
        log_probs, state = copying.step(condition, np.array([last], "int32"), state)
        assert np.exp(log_probs).sum() == pytest.approx(1, abs=1e-4)
        total += float(log_probs[0, word])
    return np.exp(total)


@pytest.mark.parametrize(
    ("words", "ways"),
    [((4, 5, 9, 7), 7), ((5, 10, 5), 6), ((5, 12, 13, 9), 3), ((5, 9, 5, 9), 9), ((6, 8), 1)],
)
def test_a_captions_probability_is_the_sum_over_its_segmentations(words, ways):
    names = (
        ((5, 9), (5, 10)),
        ((5,), (7,)),
        ((12, 13), ()),
        ((5, 9, 7), ()),
        ((5, 12, 13), (13, 9)),
    )
    model, photo = toy_model(**COPYING), toy_inputs(1) | toy_concepts(names, 1)
    # The search feeds back the mean of the copied slots, which is exact only if that has no effect.
    model.concepts.to_word.kernel.assign(0 * model.concepts.to_word.kernel)
    model.concepts.copy_query.kernel.assign(0.02 * model.concepts.copy_query.kernel)
    model.concepts.copy_query.bias.assign(0.02 * model.concepts.copy_query.bias)
    # Copying a word is as likely as writing it, so flat logits let every way count.
    model.word_embedding.embeddings.assign(0.2 * model.word_embedding.embeddings)
    each = list(by_enumeration(model, photo, (*words, END), names))
    assert len(each) == ways
    assert ways == 1 or max(each) < 0.995 * sum(each)
    assert by_steps(model, photo, (*words, END)) == pytest.approx(sum(each), rel=1e-3, abs=0)


def test_a_name_that_must_have_been_copied_is_fed_back_as_in_training():
    names, words = (((7,), ()), ((14,), (12, 13))), (4, 12, 13, 6, 14, END)
    model, photo = toy_model(**COPYING), toy_inputs(1) | toy_concepts(names, 1)
    model.concepts.copy_query.kernel.assign(0.02 * model.concepts.copy_query.kernel)
    model.concepts.copy_query.bias.assign(0.02 * model.concepts.copy_query.bias)
    [only] = by_enumeration(model, photo, words, names)
    assert by_steps(model, photo, words) == pytest.approx(only, rel=1e-3, abs=0)


def test_stepwise_decoding_equals_teacher_forcing_with_copies():
    model, batch = toy_model(**COPYING), copying_batch()
    forced = np.repeat(model(batch)["logits"], 3, axis=0)
    uncopied = np.repeat(model(batch | {"copies": 0 * batch["copies"]})["logits"], 3, axis=0)
    assert not np.allclose(forced, uncopied, atol=0.01)
    condition, state = model.begin(batch, samples=3)
    tokens, copies = (np.repeat(batch[name], 3, axis=0) for name in ("tokens", "copies"))
    for time in range(tokens.shape[1] - 1):
        copied = np.eye(5, dtype="float32")[(copies[:, time] + 1) // 2, 1:]
        logits, state = model.step(condition, tokens[:, time], state, copied)
        np.testing.assert_allclose(logits, forced[:, time], atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("include", [[], ["w30 w6", "w9"]])
def test_the_shortlist_finds_what_the_whole_vocabulary_does(include):
    every = Vocabulary([f"w{index}" for index in range(4, 60)])
    names = (((5, 40), (5, 41)), ((57,), ()), ((40, 13, 57), (13,)))
    photo, rules = toy_inputs(1) | toy_concepts(names, 1), plain_rules(every, banned=["w41"])
    extra = [compile_constraints(Constraints.of(include), TokenLookup(every), as_tensors(rules))]
    model = CopyingModel(toy_model(**COPYING), len(every))
    whole = SimpleNamespace(begin=model.begin, step=model.step)
    settings = SearchSettings(max_words=7, repetition_penalty=3)
    short, full = (
        ToySearch(x, every, rules, False)(photo, settings, 8, 0, extra, bool(include))
        for x in (model, whole)
    )
    assert {30 if include else 57} <= set(full.tokens.flat)
    np.testing.assert_array_equal(short.tokens, full.tokens)
    np.testing.assert_allclose(short.scores, full.scores, atol=1e-4)


def test_a_tiny_model_learns_to_copy_names_that_it_never_saw():
    known, rng = Vocabulary("the sits here".split()), np.random.default_rng(0)
    the, sits, here = known.encode(known.words)[1:-1]

    def photos(names, best):
        """No slot has a vector, so only its chance tells the subject from the others."""
        features = np.zeros((len(best), 3, FEATURE_DIM), "float32")
        features[np.arange(len(best)), best, -1] = 1
        return {
            "regions": np.zeros((len(best), 1, 2), "float32"),
            "style": np.zeros(len(best), "int32"),
            "concept_vectors": np.zeros((len(best), 3, 2), "float32"),
            "concept_features": features,
            "concept_words": np.stack([names, 0 * names], 2).astype("int32"),
        }

    lengths, best = rng.integers(1, 4, (48, 3)), rng.integers(0, 3, 48)
    batch = photos(np.where(np.arange(3) < lengths[..., None], UNKNOWN, PAD), best)
    tokens, copies = np.zeros((2, 48, 8), "int32")
    for row, slot in enumerate(best):
        length = lengths[row, slot]
        tokens[row, : length + 5] = [START, the, *[UNKNOWN] * length, sits, here, END]
        copies[row, 2 : 2 + length] = 1 + 2 * slot
    keras.utils.set_random_seed(0)
    sizes = {"hidden_dim": 16, "word_dim": 8, "style_dim": 2, "attention_dim": 4, "concept_dim": 8}
    model = SentiAttend(len(known), 3, 2, **sizes, dropout=0, style_dropout=0, variant="no_l2")
    model.compile(keras.optimizers.Adam(0.03), jit_compile=False)
    for _ in range(80):
        model.train_on_batch(batch | {"tokens": tokens, "copies": copies})

    names = ["acme rocket skates", "widget", "zorp deluxe"]
    every = known.extended(" ".join(names).split())
    ids = [(every.encode(name.split())[1:-1] + [PAD] * 2)[:3] for name in names]
    search = ToySearch(CopyingModel(model, len(every)), every, plain_rules(every), False)
    found = search(photos(np.array([ids] * 3), np.arange(3)), SearchSettings(method="greedy"))
    assert [" ".join(every.decode(x)) for x in found.tokens[:, 0]] == [
        f"the {name} sits here" for name in names
    ]
