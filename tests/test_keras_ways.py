"""Each of Keras's ways to change a loss counts, or is refused by name.

TensorFlow's devices are fixed at its start, so for two replicas this file runs itself.
"""

import pickle
import sys
from functools import cache, partial
from pathlib import Path

import keras
import numpy as np
import pytest
import replica_toys
import tensorflow as tf
from keras import ops
from processes import running
from toys import toy_batch, toy_cvae, toy_model

from keras_stylecap import SentiAttend, UsageError
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.training.config import MachineSettings
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer

MODELS = ("senti_attend", "style_seqcvae", "detector")
RATE, DECAY, WEIGHTS = 0.1, 0.3, np.array([3, 0, 0.5, 1], "float32")


def problem(name):
    """A model without noise, four examples, and the name of one of its weights."""
    if name == "detector":
        model, batches = replica_toys.detector()
        labels = {key: values[:4] for key, values in batches.labels.items()}
        return model, batches.inputs(range(4)) | labels, "class_head/kernel"
    rng = np.random.default_rng(0)
    batch = {key: values[[0, 1, 1, 0]] for key, values in toy_batch().items()}
    batch["regions"] = rng.normal(size=(4, 4, 9)).astype("float32")
    if name == "senti_attend":
        return toy_model(dropout=0, style_dropout=0), batch, "query/kernel"
    return toy_cvae(kl_weight=1), batch | {"noise": np.zeros((4, 4, 3), "float32")}, "query/kernel"


def steered(name):
    """With a constant, a mean over the batch, a regularizer and, for a captioner, weights."""
    plain, batch, penalised = problem(name)

    class Steered(type(plain)):
        def call(self, inputs, training=False):
            self.add_loss(1000.0)
            self.add_loss(ops.mean(ops.square(inputs["pooled"])))
            return super().call(inputs, training=training)

    model = Steered.from_config(plain.get_config())
    model.set_weights(plain.get_weights())
    named_weights(model)[penalised].regularizer = keras.regularizers.L2(DECAY)
    return model, batch if name == "detector" else batch | {"sample_weight": WEIGHTS}


@cache
def expected(name):
    """The loss of `steered`, and its weights after a step, from the plain model and by hand."""
    model, batch, penalised = problem(name)
    parts = [(1.0, batch)]
    if name != "detector":  # One caption at a time.
        parts = [
            (weight / 4, {key: values[[row]] for key, values in batch.items()})
            for row, weight in enumerate(WEIGHTS)
        ]
    with tf.GradientTape() as tape:
        loss = sum(w * model.compute_loss(x, y_pred=model(x, training=True)) for w, x in parts)
    weights = {key: w for key, w in named_weights(model).items() if w.trainable}
    gradients = tape.gradient(loss, weights)
    after = {
        key: w.numpy()
        - RATE * (0 if gradients[key] is None else tf.convert_to_tensor(gradients[key]).numpy())
        for key, w in weights.items()
    }
    kernel = weights[penalised].numpy()
    after[penalised] -= RATE * 2 * DECAY * kernel
    return float(loss) + 1000 + np.mean(batch["pooled"] ** 2) + DECAY * np.sum(kernel**2), after


def trainer_of(model, replicas=None, **machine):
    strategy, sgd = (replicas or Replicas()).strategy, partial(keras.optimizers.SGD, RATE)
    return Trainer(model, sgd, strategy, MachineSettings(**machine))


def outcome(history, model):
    return history.history["loss"][0], {key: w.numpy() for key, w in named_weights(model).items()}


def by_keras(name, replicas):
    with replicas.strategy.scope():
        model, batch = steered(name)
        model.compile(keras.optimizers.SGD(RATE), jit_compile=False)
    weights = batch.pop("sample_weight", None)
    return outcome(model.fit(batch, sample_weight=weights, shuffle=False, verbose=0), model)


def by_trainer(name, replicas):
    model, batch = steered(name)

    def dataset(shards):
        rows = [shard.of(4) for shard in shards]
        parts = [{k: x[own] for k, x in batch.items()} | {WEIGHT: weight} for own, weight in rows]
        first, *others = map(tf.data.Dataset.from_tensors, parts)
        return first.concatenate(*others) if others else first

    trainer = trainer_of(model, replicas)
    history = trainer.fit(replicas.distribute(dataset), steps_per_epoch=1, shuffle=False, verbose=0)
    return outcome(history, trainer.mirror)


def assert_as_expected(name, found):
    loss, weights = expected(name)
    assert found[0] == pytest.approx(loss, abs=1e-3)
    for key, values in weights.items():
        np.testing.assert_allclose(found[1][key], values, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("train", [by_keras, by_trainer])
@pytest.mark.parametrize("name", MODELS)
def test_added_losses_regularizers_and_sample_weights_count(name, train):
    assert_as_expected(name, train(name, Replicas()))


@pytest.mark.slow
def test_they_count_the_same_on_two_replicas(tmp_path):
    with running(tmp_path, ([__file__, tmp_path / "results"], {})) as wait:
        statuses, logs = wait()
    assert statuses == [0], logs
    results = pickle.loads((tmp_path / "results").read_bytes())
    assert len(results) == 6
    for name, found in results:
        assert_as_expected(name, found)


def test_metrics_and_validation_take_the_words_and_the_weights_without_a_y(tmp_path):
    model, batch, _ = problem("senti_attend")
    batch["tokens"][:, 1] = np.asarray(model(batch)["logits"])[:, 0].argmax(-1).clip(4)
    logits, targets = np.asarray(model(batch)["logits"]), batch["tokens"][:, 1:]
    missed = keras.losses.sparse_categorical_crossentropy(targets, logits, from_logits=True)
    weights = (targets > 0) * WEIGHTS[:, None]
    per_word = keras.metrics.SparseCategoricalCrossentropy("per_word", from_logits=True)
    metrics = {"logits": ["sparse_categorical_accuracy"]}
    model.compile(keras.optimizers.SGD(0.0), metrics=metrics, weighted_metrics={"logits": per_word})
    validation = (batch, None, WEIGHTS)
    logs = model.fit(batch, sample_weight=WEIGHTS, validation_data=validation, verbose=0).history
    wanted = np.average(missed, weights=weights)
    assert logs["logits_per_word"] == logs["val_logits_per_word"] == [pytest.approx(wanted)]
    assert logs["val_word_loss"] == [pytest.approx(np.sum(missed * weights) / 4)]
    accuracy = "logits_sparse_categorical_accuracy"
    assert logs[accuracy] == [pytest.approx(np.mean(logits.argmax(-1) == targets))]

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    given = {"logits": logits.argmax(-1)}
    assert loaded.evaluate(batch, given, return_dict=True, verbose=0)[accuracy] == 1


@pytest.mark.parametrize("name", MODELS)
def test_what_cannot_count_is_refused_by_name(name):
    model, batch, _ = problem(name)
    for argument in ({"loss": "mse"}, {"loss_weights": [1]}, {"metrics": ["accuracy"]}):
        with pytest.raises(UsageError, match=f"`{next(iter(argument))}`"):
            model.compile("sgd", **argument)
    model.compile("sgd", metrics={"attention": ["mse"]}, run_eagerly=True)
    with pytest.raises(UsageError, match="`class_weight`"):
        model.fit(batch, class_weight={0: 2})
    with pytest.raises(UsageError, match="`sample_weight`"):
        model.evaluate(batch, sample_weight=np.ones(4 if name == "detector" else (4, 4)), verbose=0)
    with pytest.raises(UsageError, match="`metrics` names attention"):
        model.evaluate(batch, verbose=0)
    with pytest.raises(UsageError, match="`metrics`"):
        trainer_of(model)


def test_a_y_or_a_regularizer_that_would_do_nothing_is_named():
    model, batch, _ = problem("senti_attend")
    with pytest.warns(UserWarning, match="`y` is not used"):
        model.compute_loss(batch, batch["tokens"], model(batch))
    model.query.activity_regularizer = keras.regularizers.L2()
    with pytest.raises(UsageError, match="`activity_regularizer` of query"):
        model.compute_loss(batch, y_pred=model(batch))
    with pytest.raises(UsageError, match="`activity_regularizer` of query"):
        trainer_of(model).train_step(tf.nest.map_structure(tf.constant, batch | {WEIGHT: 1.0}))
    model.query.kernel_regularizer = keras.regularizers.L2()
    with pytest.raises(UsageError, match=r"kernel\.regularizer"):
        trainer_of(model)


def test_the_trainer_keeps_a_layer_frozen_and_refuses_what_it_would_skip():
    class OwnLoss(SentiAttend):
        def compute_loss(self, *args, **kwargs):
            return 2 * super().compute_loss(*args, **kwargs)

    class Counting(SentiAttend):
        def call(self, inputs, training=False):
            self.region_scale.mean.assign_add(ops.ones(9))
            return super().call(inputs, training=training)

    model, batch, _ = problem("senti_attend")
    batch = tf.nest.map_structure(tf.constant, batch | {WEIGHT: 1.0})
    with pytest.raises(UsageError, match=r"OwnLoss\.compute_loss"):
        trainer_of(OwnLoss.from_config(model.get_config()))
    with pytest.raises(UsageError, match=r"updates .*mean"):
        trainer_of(Counting.from_config(model.get_config())).train_step(batch)
    model.query.trainable = False
    trainer = trainer_of(model)
    trainer.wants_norm.assign(True)
    norm = trainer.train_step(batch)["gradient_norm"]
    moves = {
        k: w.numpy() - named_weights(model)[k].numpy()
        for k, w in named_weights(trainer.mirror).items()
    }
    assert (moves["query/kernel"].any(), moves["word_bias"].any()) == (False, True)
    length = np.sqrt(sum(np.sum(move**2) for move in moves.values()))
    assert float(norm) == pytest.approx(length / RATE, rel=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_an_index_out_of_range_is_refused(name):
    model, batch, _ = problem(name)
    key = "classes" if name == "detector" else "style"
    batch[key] = np.full_like(batch[key], 7)
    model.compile("sgd")
    for use in (model, model.fit, model.evaluate, model.predict):
        with pytest.raises(UsageError, match=f"`{key}` must be from .* and has 7"):
            use(batch)


def test_it_is_refused_in_a_stream_too_and_shows_in_the_loss_where_xla_cannot_raise():
    model, batch, _ = problem("style_seqcvae")
    batch["style"][1] = 7
    before = model.get_weights()
    model.compile("sgd", jit_compile=True)
    assert np.isnan(model.train_on_batch(batch, return_dict=True)["loss"])
    np.testing.assert_equal(model.get_weights(), before)
    stream = tf.data.Dataset.from_tensors(batch | {WEIGHT: 1.0})
    with pytest.raises(tf.errors.InvalidArgumentError, match="`style` must be from 0 to 2"):
        model.evaluate(tf.data.Dataset.from_tensors(batch), verbose=0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="`style` must be from 0 to 2"):
        trainer_of(model, jit_compile=True).evaluate(stream, verbose=0)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_exports_with_the_inputs_that_it_was_given(name, tmp_path):
    model, batch, _ = problem(name)
    model.compile("sgd")
    model.fit(batch, verbose=0)
    model.export(tmp_path, verbose=False)
    if name == "detector":
        inputs, output = {key: batch[key][:2] for key in ("grid", "pooled")}, "scores"
    else:  # Fewer and shorter captions.
        inputs, output = {key: x[:2] for key, x in batch.items()}, "logits"
        inputs |= {key: inputs[key][:, :-1] for key in inputs.keys() & {"tokens", "noise"}}
    loaded = tf.saved_model.load(str(tmp_path))
    np.testing.assert_allclose(loaded.serve(inputs)[output], model(inputs)[output], atol=1e-5)


if __name__ == "__main__":
    two = replica_toys.two_replicas("mirrored")
    outcomes = [(name, train(name, two)) for name in MODELS for train in (by_keras, by_trainer)]
    Path(sys.argv[1]).write_bytes(pickle.dumps(outcomes))
