"""Both captioners on Keras's JAX backend. A process has one backend, so this file runs itself."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from toys import COPYING, OUR_CVAE, OURS, copying_batch, toy_cvae, toy_model


def results():
    """What must not depend on the backend. Nothing in it is random."""
    models = {
        "senti_attend": toy_model(**OURS, dropout=0, style_dropout=0),
        "copying": toy_model(**COPYING, dropout=0, style_dropout=0),
        "style_seqcvae": toy_cvae(**OUR_CVAE, kl_weight=1),
    }
    batch = copying_batch() | {
        "noise": np.random.default_rng(0).standard_normal((2, 4, 3), "float32")
    }
    found = {}
    for name, model in models.items():
        before = model.get_weights()
        model.compile(keras.optimizers.SGD(0.1))
        found[f"{name} loss"] = model.train_on_batch(batch, return_dict=True)["loss"]
        moves = zip(model.get_weights(), before, strict=True)
        found[f"{name} update"] = np.concatenate([(new - old).ravel() for new, old in moves])
    return found


@pytest.fixture(scope="module")
def on_jax(tmp_path_factory):
    path = tmp_path_factory.mktemp("jax") / "results.npz"
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, __file__, path], env=environment, check=True)
    return dict(np.load(path))


def test_a_training_step_equals_tensorflows(on_jax):
    for name, wanted in results().items():
        assert np.abs(wanted).max() > 0.01
        np.testing.assert_allclose(on_jax[name], wanted, atol=1e-4, err_msg=name)


if __name__ == "__main__":
    assert keras.backend.backend() == "jax"
    np.savez(sys.argv[1], **results())
