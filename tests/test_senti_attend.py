import keras
import numpy as np
import pytest
from toys import (
    AUTHORS,
    COPYING,
    OURS,
    ToySearch,
    copying_batch,
    log_softmax,
    plain_rules,
    toy_batch,
    toy_inputs,
    toy_model,
)

from keras_stylecap import SentiAttend, UsageError
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.text.vocabulary import PAD, Vocabulary

ABLATIONS = ["no_l2", "no_e2_l2", "no_e1_e2_l2", "attend"]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def paper(model, regions, style, tokens):
    """Equations 2 to 6 for one caption: log p1 at each step, and the three loss terms."""
    w = {name: weight.numpy().astype("float64") for name, weight in named_weights(model).items()}
    first = np.tanh(regions.mean(0) @ w["first_state/kernel"] + w["first_state/bias"])
    h, c = np.split(first, 2)
    e1, e2 = w["e1/embeddings"][style], w["e2/embeddings"][style]
    from_h, from_a = np.split(w["recurrent_gates/kernel"], [len(h)])
    out_h, out_a = np.split(w["word_head/kernel"], [len(h)])
    log_p1, alphas, log_p2 = [], [], []
    for previous in tokens[:-1]:
        keys = regions @ w["attention/key_kernel"] + w["attention/key_bias"]
        energy = np.maximum(keys + h @ w["query/kernel"], 0) @ w["attention/score_kernel"][:, 0]
        alphas.append(np.exp(log_softmax(energy)))
        a = alphas[-1] @ regions
        word = w["word_embedding/embeddings"][previous]
        gates = word @ w["word_terms/kernel"] + h @ from_h + a @ from_a
        i, g, o, f = np.split(gates + e1 @ w["style_gates/kernel"] + w["word_terms/bias"], 4)
        c = sigmoid(f + 1) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        logits = h @ out_h + a @ out_a + e2 @ w["style_words/kernel"] + w["word_bias"]
        log_p1.append(log_softmax(logits))
        log_p2.append(log_softmax(h @ w["style_head/kernel"] + w["style_head/bias"])[style])
    word_loss = -sum(step[target] for step, target in zip(log_p1, tokens[1:], strict=True))
    return np.array(log_p1), (word_loss, ((1 - sum(alphas)) ** 2).sum(), -np.mean(log_p2))


def test_steps_and_losses_equal_the_papers_equations():
    model, batch = toy_model(), toy_batch()
    logits = model(batch)["logits"].numpy()
    terms = []
    for row, tokens in enumerate(batch["tokens"]):
        log_p1, losses = paper(
            model, batch["regions"][row], batch["style"][row], tokens[tokens != PAD]
        )
        np.testing.assert_allclose(log_softmax(logits[row, : len(log_p1)]), log_p1, atol=1e-5)
        terms.append(losses)
    word, attention, sentiment = np.mean(terms, axis=0)
    model.compile()
    assert model.evaluate(batch, verbose=0, return_dict=True) == pytest.approx(
        {
            "loss": word + attention + sentiment,
            "word_loss": word,
            "attention_loss": attention,
            "sentiment_loss": sentiment,
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("settings", [{}, OURS, AUTHORS, *({"variant": v} for v in ABLATIONS[1:])])
def test_stepwise_decoding_equals_teacher_forcing(settings):
    model, batch = toy_model(**settings), toy_batch()
    forced = np.repeat(model(batch)["logits"], 3, axis=0)
    condition, state = model.begin(batch, samples=3)
    for time, tokens in enumerate(np.repeat(batch["tokens"], 3, axis=0).T[:-1]):
        logits, state = model.step(condition, tokens, state)
        np.testing.assert_allclose(logits, forced[:, time], atol=1e-5)


@pytest.mark.parametrize(
    ("variant", "parts"),
    [
        ("full", {"e1", "style_gates", "e2", "style_words", "style_head"}),
        ("no_l2", {"e1", "style_gates", "e2", "style_words"}),
        ("no_e2_l2", {"e1", "style_gates"}),
        ("no_e1_e2_l2", {"style_gates", "style_words"}),
        ("attend", set()),
    ],
)
def test_ablations_have_exactly_their_parts(variant, parts):
    model, batch = toy_model(variant=variant), toy_batch()
    assert {x.name for x in model.layers if x.name.startswith(("e1", "e2", "style_"))} == parts
    restyled = model(batch | {"style": 0 * batch["style"]})["logits"]
    assert np.allclose(model(batch)["logits"], restyled) == (variant == "attend")


@pytest.mark.parametrize("rate", ["dropout", "style_dropout", "feature_dropout", "word_dropout"])
def test_each_dropout_acts_in_training_only(rate):
    model = toy_model(**({"dropout": 0, "style_dropout": 0} | {rate: 0.5}))
    plain = toy_model(dropout=0, style_dropout=0)(toy_batch(), training=True)["logits"]
    np.testing.assert_allclose(model(toy_batch())["logits"], plain, atol=1e-6)
    assert not np.allclose(model(toy_batch(), training=True)["logits"], plain)


@pytest.mark.parametrize("settings", [{}, OURS])
def test_padding_and_masked_regions_change_no_loss(settings):
    model, batch = toy_model(**settings), toy_batch()
    padded = batch | {
        "tokens": np.pad(batch["tokens"], ((0, 0), (0, 3))),
        "regions": np.pad(batch["regions"], ((0, 0), (0, 2), (0, 0)), constant_values=50),
        "region_mask": np.tile(np.arange(6) < 4, (2, 1)),
    }
    plain, same = (float(model.compute_loss(x, None, model(x))) for x in (batch, padded))
    assert same == pytest.approx(plain, rel=1e-5)


def test_an_xla_training_step_equals_an_eager_one_and_moves_every_weight():
    weights = []
    for options in ({"jit_compile": True}, {"run_eagerly": True}):
        model = toy_model(**OURS, gate_context=True, dropout=0, style_dropout=0)
        before = [weight.numpy() for weight in model.trainable_weights]
        model.compile(keras.optimizers.SGD(0.1), **options)
        model.fit(toy_batch(), verbose=0, shuffle=False)
        weights.append([weight.numpy() for weight in model.trainable_weights])
    for old, compiled, eager in zip(before, *weights, strict=True):
        np.testing.assert_allclose(compiled, eager, atol=1e-4)
        assert not np.array_equal(old, eager)


def test_a_saved_model_with_concepts_reloads_to_the_same_outputs(tmp_path):
    model = toy_model(**COPYING)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")(copying_batch())
    for name in ("logits", "form_logits"):
        np.testing.assert_array_equal(loaded[name], model(copying_batch())[name])


@pytest.mark.parametrize("settings", [{}, OURS])
def test_a_saved_model_reloads_to_the_same_captions(settings, tmp_path):
    model = toy_model(**settings)
    model.adapt(3 * toy_inputs(9)["regions"] + 1, toy_inputs(9)["pooled"])
    model.compile("adam")
    model.fit(toy_batch(), verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.settings == model.settings
    assert int(loaded.optimizer.iterations) == 1
    words = Vocabulary("bcdefghi")
    first, second = (
        ToySearch(m, words, plain_rules(words), False)(toy_inputs(), SearchSettings(max_words=5))
        for m in (model, loaded)
    )
    assert first.tokens.any()
    np.testing.assert_array_equal(first.tokens, second.tokens)
    np.testing.assert_array_equal(first.scores, second.scores)


def test_a_bad_setting_is_named():
    with pytest.raises(UsageError, match="dropout"):
        SentiAttend(10, 3, 4, dropout=1.5)
