"""The loop's own backward pass, against TensorFlow's gradient of a Python loop."""

import numpy as np
import pytest
import tensorflow as tf
from toys import AUTHORS, OUR_CVAE, OURS, toy_batch, toy_cvae, toy_model

from keras_stylecap import UsageError
from keras_stylecap.models import senti_attend, style_seqcvae
from keras_stylecap.models.named_matmul import named_matmul
from keras_stylecap.text.vocabulary import END, PAD, START

MODELS = {
    "senti_attend": lambda: toy_model(**OURS),
    "gated": lambda: toy_model(**AUTHORS),
    "seqcvae": lambda: toy_cvae(kl_weight=1),
    "future": lambda: toy_cvae(kl_weight=1, **OUR_CVAE),
    "attributes": lambda: toy_cvae(kl_weight=1, prior="sentiglove", num_attributes=5),
}


def python_loop(step, kernels, constants, inputs, state):
    steps = []
    for given in zip(*(tf.unstack(x, axis=1) for x in tf.nest.flatten(inputs)), strict=True):
        given = tf.nest.pack_sequence_as(inputs, given)
        outputs, state = step(named_matmul(kernels), constants, given, state)
        steps.append(outputs)
    return tf.nest.map_structure(lambda *parts: tf.stack(parts, axis=1), *steps)


def grouped_batch():
    """Three captions of each of two photos."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(4, 12, (2, 3, 5), "int32")
    tokens[..., 0], tokens[..., -1], tokens[1, 1, 2:] = START, END, (END, PAD, PAD)
    return toy_batch() | {
        "tokens": tokens,
        "noise": rng.standard_normal((2, 3, 4, 3), "float32"),
        "region_mask": np.array([[1, 1, 1, 1], [1, 1, 1, 0]], bool),
        "region_attributes": rng.integers(2, size=(2, 4, 5)).astype("float32"),
    }


def ungrouped(batch):
    return {
        name: x.reshape(6, *x.shape[2:]) if name in ("tokens", "noise") else x.repeat(3, axis=0)
        for name, x in batch.items()
    }


def loss_and_gradients(model, batch, weights=None):
    with tf.GradientTape() as tape:
        loss = model.compute_loss(batch, y_pred=model(batch), sample_weight=weights)
    variables = [weight.value for weight in model.trainable_weights]
    return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, variables))]


def assert_match_the_python_loop(monkeypatch, model, batch, *results, weights=None):
    for module in (senti_attend, style_seqcvae):
        monkeypatch.setattr(module, "unroll", python_loop)
    wanted = loss_and_gradients(model, batch, weights)
    names = ["loss", *(weight.path for weight in model.trainable_weights)]
    for found in results:
        for name, ours, theirs in zip(names, found, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", MODELS)
def test_every_gradient_is_right_whether_or_not_captions_share_a_photo(monkeypatch, name):
    model, batch = MODELS[name](), grouped_batch()
    weights = np.array([[1, 2, 0], [0.5, 1, 1]], "float32")
    shared = loss_and_gradients(model, batch, weights)
    apart = loss_and_gradients(model, ungrouped(batch), weights.ravel())
    assert_match_the_python_loop(
        monkeypatch, model, ungrouped(batch), shared, apart, weights=weights.ravel()
    )


@pytest.mark.parametrize("xla", [False, True])
def test_so_it_is_in_a_graph_for_any_batch_and_length(monkeypatch, xla):
    model, batch = MODELS["future"](), grouped_batch()
    signature = {name: tf.TensorSpec((None, *x.shape[1:]), x.dtype) for name, x in batch.items()}
    signature["tokens"] = tf.TensorSpec((None, 3, None), "int32")
    signature["noise"] = tf.TensorSpec((None, 3, None, 3))
    compiled = tf.function(
        lambda x: loss_and_gradients(model, x), [signature], autograph=False, jit_compile=xla
    )
    assert_match_the_python_loop(monkeypatch, model, ungrouped(batch), compiled(batch))


def test_a_photos_weight_counts_for_each_of_its_captions():
    model, batch, weights = MODELS["seqcvae"](), grouped_batch(), np.array([2, 0.5])
    by_photo, by_caption = (
        float(model.compute_loss(batch, y_pred=model(batch), sample_weight=w))
        for w in (weights, weights[:, None].repeat(3, axis=1))
    )
    assert by_photo == pytest.approx(by_caption)


def test_the_number_of_a_photos_captions_must_be_known():
    model, batch = MODELS["gated"](), grouped_batch()
    traced = tf.function(lambda tokens: model(batch | {"tokens": tokens}), autograph=False)
    with pytest.raises(UsageError, match="their number must be fixed"):
        traced.get_concrete_function(tf.TensorSpec((2, None, 5), "int32"))
