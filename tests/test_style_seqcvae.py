import keras
import numpy as np
import pytest
from toys import OUR_CVAE, copying_batch, log_softmax, toy_batch, toy_cvae

from keras_stylecap import StyleSeqCVAE, UsageError
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.text.vocabulary import END, PAD, START

VARIANTS = [{}, {"posterior": "next_word", "prior": "standard"}, OUR_CVAE]


def noisy_batch():
    return toy_batch() | {"noise": np.random.default_rng(0).normal(size=(2, 4, 3)).astype("f")}


def outputs(model, batch):
    return {name: np.asarray(value) for name, value in model(batch).items()}


def loss(model, batch):
    return float(model.compute_loss(batch, y_pred=model(batch)))


def lstm(gates, cell):
    write, new, read, forget = np.split(gates, 4)
    cell = cell / (1 + np.exp(-forget - 1)) + np.tanh(new) / (1 + np.exp(-write))
    return np.tanh(cell) / (1 + np.exp(-read)), cell


def paper_loss(w, regions, mu, tokens, noise):
    """Section 4.2 for one caption, with the authors' weight on the KL."""
    h_att, c_att, h_enc, c_enc, h_dec, c_dec = np.zeros((6, 8))
    embeddings, total = w["word_embedding/embeddings"], 0

    def layer(name, *inputs):
        return np.concatenate(inputs) @ w[f"{name}/kernel"] + w.get(f"{name}/bias", 0)

    for last, target, epsilon in zip(tokens, tokens[1:], noise, strict=False):
        gates = layer("word_gates", embeddings[last]) + layer("summary_gates", regions.mean(0))
        h_att, c_att = lstm(gates + layer("attention_gates", h_att, h_dec), c_att)
        keys = regions @ w["attention/key_kernel"] + w["attention/key_bias"]
        energy = np.tanh(keys + layer("query", h_att)) @ w["attention/score_kernel"][:, 0]
        v = np.exp(log_softmax(energy)) @ regions
        h_enc, c_enc = lstm(layer("encoder_gates", v, h_att, h_dec, mu, h_enc), c_enc)
        mean, log_variance = np.split(layer("posterior_head", h_enc), 2)
        std = np.exp(log_variance / 2)
        z = mean + std * epsilon
        h_dec, c_dec = lstm(layer("decoder_gates", v, h_att, h_dec, mu, z), c_dec)
        logits = embeddings @ np.tanh(layer("output_layer", h_dec)) + w["word_bias"]
        kl = np.sum(np.log(1 / std) + (std**2 + (mean - mu) ** 2) / 2 - 1 / 2)
        total += kl / 750 - log_softmax(logits)[target]
    return total


def test_the_default_loss_is_the_papers_equations_in_numpy():
    model, batch = toy_cvae(), noisy_batch()
    w = {name: weight.numpy() for name, weight in named_weights(model).items()}
    means = [np.full(3, 0.5), w["prior/learned"][2]]
    expected = [
        paper_loss(w, regions, mu, tokens[tokens != PAD], noise)
        for regions, mu, tokens, noise in zip(
            batch["regions"], means, batch["tokens"], batch["noise"], strict=True
        )
    ]
    assert loss(model, batch) == pytest.approx(np.mean(expected), abs=1e-4)


@pytest.mark.parametrize("settings", VARIANTS)
def test_the_kl_equals_a_monte_carlo_estimate(settings):
    found = outputs(toy_cvae(**settings), noisy_batch())
    std = np.exp(found["posterior_log_variance"] / 2)
    epsilon = np.random.default_rng(0).normal(size=(100_000, *std.shape))
    z = found["posterior_mean"] + std * epsilon
    log_ratio = (-np.log(std) - epsilon**2 / 2 + (z - found["prior_mean"]) ** 2 / 2).sum(axis=-1)
    assert found["kl"].min() > 0.1
    np.testing.assert_allclose(found["kl"], log_ratio.mean(axis=0), rtol=0.02, atol=0.01)


@pytest.mark.parametrize("settings", VARIANTS)
def test_padding_and_masked_regions_change_nothing(settings):
    model, batch = toy_cvae(kl_weight=1, free_nats=0.05, **settings), noisy_batch()
    padded = batch | {
        "tokens": np.pad(batch["tokens"], ((0, 0), (0, 3)), constant_values=PAD),
        "noise": np.pad(batch["noise"], ((0, 0), (0, 3), (0, 0)), constant_values=5),
        "regions": np.pad(batch["regions"], ((0, 0), (2, 0), (0, 0)), constant_values=50),
        "region_mask": np.tile(np.arange(6) >= 2, (2, 1)),
    }
    found = outputs(model, padded)
    np.testing.assert_allclose(found["logits"][:, :4], outputs(model, batch)["logits"], atol=1e-5)
    assert not found["attention"][..., :2].any()
    assert loss(model, padded) == pytest.approx(loss(model, batch), abs=1e-4)


@pytest.mark.parametrize(("posterior", "first"), [("past", 3), ("next_word", 2), ("future", 0)])
def test_each_posterior_sees_the_words_that_it_should(posterior, first):
    model, batch = toy_cvae(posterior=posterior), noisy_batch()
    other = batch | {"tokens": batch["tokens"].copy()}
    other["tokens"][0, 3] = 10  # The target of step 2.
    change = outputs(model, batch)["posterior_mean"] - outputs(model, other)["posterior_mean"]
    assert np.flatnonzero(np.abs(change[0]).max(axis=-1) > 1e-6)[0] == first


@pytest.mark.parametrize("settings", VARIANTS)
def test_stepping_with_the_posteriors_latents_gives_the_training_logits(settings):
    model, batch = toy_cvae(**settings), noisy_batch()
    found = outputs(model, batch)
    spread = np.exp(found["posterior_log_variance"] / 2) * batch["noise"]
    offsets = found["posterior_mean"] + spread - found["prior_mean"]
    condition, state = model.begin(batch | {"noise": np.repeat(offsets[:, None], 2, axis=1)}, 2)
    for step in range(4):
        logits, state = model.step(condition, np.repeat(batch["tokens"][:, step], 2), state)
        np.testing.assert_allclose(logits, np.repeat(found["logits"][:, step], 2, 0), atol=1e-4)


@pytest.mark.parametrize("picks", [True, False])
def test_with_concepts_stepping_gives_the_training_logits_of_copies(picks):
    model = toy_cvae(concept_dim=4, latent_picks_concept=picks, **OUR_CVAE)
    batch = copying_batch() | {"noise": noisy_batch()["noise"]}
    found = outputs(model, batch)
    spread = np.exp(found["posterior_log_variance"] / 2) * batch["noise"]
    offsets = found["posterior_mean"] + spread - found["prior_mean"]
    condition, state = model.begin(batch | {"noise": offsets[:, None]})
    for step in range(4):
        copied = np.eye(5, dtype="float32")[(batch["copies"][:, step] + 1) // 2, 1:]
        logits, state = model.step(condition, batch["tokens"][:, step], state, copied)
        np.testing.assert_allclose(logits, found["logits"][:, step], atol=1e-3)

    # With the decoder deaf to the latent, it can reach the logits only by picking a concept.
    for layer, rows in ((model.decoder_gates, slice(-7, -4)), (model.latent_output, slice(3, 6))):
        kernel = layer.kernel.numpy()
        kernel[rows] = 0
        layer.kernel.assign(kernel)
    first, second = (outputs(model, batch | {"noise": x * batch["noise"]}) for x in (0, 1))
    assert np.allclose(first["logits"], second["logits"], atol=1e-4) != picks


def test_the_styles_axes_hold_its_cluster_and_the_others_the_attributes():
    model = toy_cvae(prior="sentiglove", num_attributes=2, style_axes=1)
    has = np.tile(np.array([[1, 0], [1, 1], [0, 0], [0, 1]], "float32"), (2, 1, 1))
    found, table = (
        outputs(model, toy_batch() | {"region_attributes": has}),
        model.prior.table.numpy(),
    )
    by_region = np.array([table[0], table.mean(axis=0), [0, 0], table[1]])
    np.testing.assert_allclose(
        found["prior_mean"][..., 1:], found["attention"] @ by_region, atol=1e-5
    )
    clusters = [[0.5] * 4, [model.prior.styles.learned.numpy()[2, 0]] * 4]
    np.testing.assert_allclose(found["prior_mean"][..., 0], clusters, atol=1e-5)
    with pytest.raises(UsageError, match="style_axes"):
        toy_cvae(style_axes=1)


def test_the_clusters_follow_the_styles_names_and_blend():
    settings = StyleSeqCVAESettings().for_styles(["negative", "pirate", "neutral"])
    model = toy_cvae(clusters=settings.clusters)
    weights = np.array([[0.4, 0, 0.6], [0, 1, 0]], "float32")
    means = outputs(model, toy_batch() | {"style_weights": weights})["prior_mean"][:, 0]
    np.testing.assert_allclose(means, [[-0.2] * 3, model.prior.learned[1]], atol=1e-6)
    with pytest.raises(UsageError, match="2 values for 3 styles"):
        toy_cvae(clusters=(0, 1))


def test_free_nats_are_taken_off_the_kl_of_the_informed_words():
    batch = noisy_batch()
    kl = (outputs(toy_cvae(), batch)["kl"] * (batch["tokens"][:, 1:] != PAD)).sum() / 2
    words_alone = loss(toy_cvae(kl_weight=0), batch)
    model = toy_cvae(kl_weight=2, free_nats=0.1)
    assert loss(model, batch) == pytest.approx(words_alone + 2 * (kl - 0.1 * 3), abs=1e-4)
    assert float(model.kl_per_word.result()) == pytest.approx(kl / 3, abs=1e-5)
    assert loss(toy_cvae(kl_weight=2, free_nats=100), batch) == pytest.approx(words_alone)


def test_latent_dropout_gives_a_caption_the_priors_mean_and_no_kl():
    model = toy_cvae(latent_dropout=0.3, **OUR_CVAE)
    batch = {name: np.repeat(value[:1], 400, axis=0) for name, value in toy_batch().items()}
    found = {name: np.asarray(x) for name, x in model(batch, training=True).items()}
    dropped = ~found["informed"]
    assert 0.22 < dropped.mean() < 0.38
    np.testing.assert_array_equal(found["kl"].any(axis=1), ~dropped)
    condition, state = model.begin(batch)
    at_mean, _ = model.step(condition, batch["tokens"][:, 0], state)
    np.testing.assert_array_equal(np.abs(found["logits"][:, 0] - at_mean).max(1) < 1e-5, dropped)


def test_it_fits_under_xla_moves_every_weight_and_reloads(tmp_path):
    keras.utils.set_random_seed(0)
    sizes = {"hidden_dim": 16, "word_dim": 16, "attention_dim": 5, "latent_dim": 3}
    model = StyleSeqCVAE(12, 4, 9, latent_dropout=0.2, kl_weight=0.5, **sizes, **OUR_CVAE)
    model.compile(keras.optimizers.Adam(0.02), jit_compile=True)
    tokens = np.array([[START, 5, 9, END], [START, 7, END, PAD]], "int32")
    batch = toy_batch() | {"style": np.array([2, 3], "int32"), "tokens": tokens}
    before = [weight.numpy() for weight in model.trainable_weights]
    copies = {name: np.concatenate([value] * 60) for name, value in batch.items()}
    history = model.fit(copies, batch_size=4, epochs=3, verbose=0).history
    assert history["word_loss"][-1] < history["word_loss"][0] / 4
    for weight, old in zip(model.trainable_weights, before, strict=True):
        assert (weight.numpy() != old).any(), weight.path
    np.testing.assert_allclose(outputs(model, batch)["prior_mean"][0], -0.5)

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.settings == model.settings
    np.testing.assert_allclose(outputs(loaded, batch)["logits"], outputs(model, batch)["logits"])
