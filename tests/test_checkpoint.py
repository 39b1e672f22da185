"""A checkpoint of each released format version must go on training as it did when written."""

from pathlib import Path

import pytest
from toys import OUR_CVAE, OURS, toy_batch, toy_cvae, toy_model

from keras_stylecap.training.checkpoint import read_progress, restore_checkpoint
from keras_stylecap.training.config import FitSettings
from keras_stylecap.training.optimizer import build_optimizer


def test_version_1_resumes_even_if_settings_have_been_added():
    path = Path(__file__).parent / "stored/checkpoint_v1.safetensors"
    progress = read_progress(path, {"fit": {"epochs": 3, "added_later": True}})
    assert (progress.epochs_done, progress.best_score) == (1, 12.5)
    model = toy_model(seed=1, **OURS)
    model.compile(build_optimizer(FitSettings(average_momentum=0.9), 1), run_eagerly=True)
    restore_checkpoint(path, model)
    model.train_on_batch(toy_batch())
    assert model.test_on_batch(toy_batch())[0] == pytest.approx(14.78550, abs=1e-4)


def test_version_1_of_a_style_seqcvae_resumes_with_its_noise():
    model = toy_cvae(seed=1, latent_dropout=0.2, **OUR_CVAE)
    model.compile(build_optimizer(FitSettings(average_momentum=0.9), 1), run_eagerly=True)
    restore_checkpoint(Path(__file__).parent / "stored/checkpoint_v1_seqcvae.safetensors", model)
    model.train_on_batch(toy_batch())
    loss = model.test_on_batch(toy_batch(), return_dict=True)["loss"]
    assert loss == pytest.approx(9.60745, abs=1e-4)
