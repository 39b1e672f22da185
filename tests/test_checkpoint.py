"""A checkpoint of each released format version must go on training as it did when written."""

from functools import partial
from pathlib import Path

import keras
import numpy as np
import pytest
from safetensors.numpy import load_file
from toys import OUR_CVAE, OURS, toy_batch, toy_cvae, toy_model

from keras_stylecap import UsageError
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.training.checkpoint import (
    open_run,
    read_progress,
    restore_checkpoint,
    write_checkpoint,
)
from keras_stylecap.training.config import FitSettings, MachineSettings, TrainingConfig
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer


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


def cvae_trainer(precision):
    model = toy_cvae(seed=1, latent_dropout=0.2, **OUR_CVAE)
    optimizer = partial(build_optimizer, FitSettings(average_momentum=0.9), 1)
    return Trainer(model, optimizer, Replicas().strategy, MachineSettings(precision=precision))


def test_version_1_takes_the_same_next_step_in_the_trainer():
    trainer = cvae_trainer("float32")
    restore_checkpoint(Path(__file__).parent / "stored/checkpoint_v1_seqcvae.safetensors", trainer)
    trainer.train_step(keras.tree.map_structure(keras.ops.array, toy_batch() | {WEIGHT: 1.0}))
    loss = trainer.mirror.compute_loss(toy_batch(), y_pred=trainer.mirror(toy_batch()))
    assert float(loss) == pytest.approx(9.60745, abs=1e-4)


def test_a_run_may_resume_in_another_precision(tmp_path):
    stored = Path(__file__).parent / "stored/checkpoint_v1_seqcvae.safetensors"
    half, again, full = map(cvae_trainer, ("mixed_float16", "mixed_float16", "float32"))
    restore_checkpoint(stored, half)
    half.optimizer.dynamic_scale.assign(8)
    write_checkpoint(tmp_path / "half", half, read_progress(tmp_path / "half", {}))
    for trainer in (again, full):
        restore_checkpoint(tmp_path / "half", trainer)
    assert again.optimizer.dynamic_scale.numpy() == 8
    write_checkpoint(tmp_path / "full", full, read_progress(tmp_path / "full", {}))
    np.testing.assert_equal(load_file(tmp_path / "full"), load_file(stored))


def test_a_key_added_to_a_table_is_a_change_and_the_machine_is_not(tmp_path):
    sources = [{"format": "flickr8k", "captions": "captions.txt"}]
    config = TrainingConfig.checked({"data": {"train": sources, "validation": sources}})
    path, progress = open_run(tmp_path, config)
    del progress.config["fit"]["momentum"]  # As if an earlier release had lacked it.
    write_checkpoint(path, cvae_trainer("float32"), progress.changed(epochs_done=2))
    assert open_run(tmp_path, config.changed(machine={"precision": "mixed_bfloat16"}))[
        1
    ].epochs_done
    with pytest.raises(UsageError, match=r"data\.style_shares\.pirate was not set and is now 0\.5"):
        open_run(tmp_path, config.changed(data=config.data.changed(style_shares={"pirate": 0.5})))
    with pytest.raises(UsageError, match=r"fit\.momentum was not set"):
        open_run(tmp_path, config.changed(fit={"momentum": 0.5}))
