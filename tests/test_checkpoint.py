"""A checkpoint of each released format version must go on training as it did when written.

Commit 9cd019f wrote the files in `stored` after one step. `THIRD_LOSS` is what it then got.
"""

from functools import partial
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from replica_toys import detector
from safetensors.numpy import load_file
from toys import OUR_CVAE, OURS, toy_batch, toy_cvae, toy_model

from keras_stylecap import AttributeDetector, DataError, SentiAttend, UsageError
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.training.checkpoint import (
    Progress,
    read_progress,
    restore_checkpoint,
    write_checkpoint,
)
from keras_stylecap.training.config import FitSettings, MachineSettings
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.trainer import Trainer

THIRD_LOSS = {"senti_attend": 7.75657, "style_seqcvae": 6.69314, "detector": 2.32546}
DROPOUT = {"dropout": 0.1, "feature_dropout": 0.2, "word_dropout": 0.3}
FITS = {
    "senti_attend": {"average_momentum": 0.9},
    "style_seqcvae": {"average_momentum": 0.9, "schedule": "linear"},
    "detector": {"optimizer": "sgd"},
}


def version_1(name):
    return Path(__file__).parent / f"stored/checkpoint_v1_{name}.safetensors"


def problem(name, precision="float32"):
    """A trainer whose weights and seeds are not the stored ones, and its batch."""
    batch = tf.nest.map_structure(tf.constant, toy_batch() | {WEIGHT: 1.0})
    if name == "senti_attend":
        model = toy_model(seed=1, **OURS | {"output": "deep"}, gate_context=True, **DROPOUT)
    elif name == "style_seqcvae":
        model = toy_cvae(seed=1, **OUR_CVAE, latent_dropout=0.2, **DROPOUT)
    else:
        model, batches = detector()
        grid = model.settings.grid.changed(dropout=0.1, feature_dropout=0.2)
        settings = model.settings.changed(grid=grid, sampled_regions=4)
        keras.utils.set_random_seed(1)
        model = AttributeDetector(2, 3, **settings.model_dump())
        batch = next(iter(batches.dataset(range(1))))
    return trainer_of(model, name, precision), batch


def trainer_of(model, name, precision="float32"):
    optimizer = partial(build_optimizer, FitSettings(learning_rate=0.05, **FITS[name]), 1)
    machine = MachineSettings(precision=precision)
    return Trainer(model, optimizer, tf.distribute.get_strategy(), machine)


def rewritten(trainer, path):
    write_checkpoint(path, trainer, Progress(config={}))
    return load_file(path)


@pytest.mark.parametrize("name", FITS)
def test_version_1_opens_whole_and_goes_on_through_version_2(name, tmp_path, caplog):
    progress = read_progress(version_1(name), {"fit": {"epochs": 3, "added_later": True}})
    assert (progress.epochs_done, progress.best_score) == (1, 12.5)
    (first, batch), (second, _) = problem(name), problem(name)
    restore_checkpoint(version_1(name), first)
    first.train_step(batch)
    write_checkpoint(tmp_path / "new", first, progress)
    restore_checkpoint(tmp_path / "new", second)
    assert "afresh" not in caplog.text
    loss = second.mirror.loss_from(second.train_step(batch))
    assert float(loss) == pytest.approx(THIRD_LOSS[name], abs=1e-4)


def test_the_keys_say_what_they_hold(tmp_path):
    trainer, _ = problem("senti_attend")
    restore_checkpoint(version_1("senti_attend"), trainer)
    stored = rewritten(trainer, tmp_path / "new")
    assert stored["optimizer/iteration"] == 1
    assert "model/drop_word/seed_generator_state" in stored
    np.testing.assert_equal(stored["model/query/kernel"], trainer.mirror.query.kernel.numpy())
    # After Adam's first step, these hold 0.1 of the gradient and 0.001 of its square.
    momentum, velocity, average = (
        stored[f"optimizer/query/kernel/{slot}"] for slot in ("momentum", "velocity", "average")
    )
    np.testing.assert_allclose(velocity, 0.1 * momentum**2, rtol=1e-3)
    np.testing.assert_allclose(average, stored["model/query/kernel"], atol=0.06)


class WithNewLayers(SentiAttend):
    def _embedding(self, name, count, width):
        setattr(self, f"new_{name}", super()._embedding(f"new_{name}", 2, 2))
        return super()._embedding(name, count, width)


def test_new_layers_displace_nothing_in_either_version(tmp_path, caplog):
    old, _ = problem("senti_attend")
    restore_checkpoint(version_1("senti_attend"), old)
    wanted = rewritten(old, tmp_path / "old")
    for path in (version_1("senti_attend"), tmp_path / "old"):
        new = trainer_of(WithNewLayers.from_config(old.mirror.get_config()), "senti_attend")
        restore_checkpoint(path, new)
        found = rewritten(new, tmp_path / "new")
        np.testing.assert_equal({key: found[key] for key in wanted}, wanted)
    assert "model/new_e1/embeddings" in caplog.text
    with pytest.raises(DataError, match=r"new_.* does not fit"):
        restore_checkpoint(tmp_path / "new", old)
    with pytest.raises(DataError, match="does not fit"):
        restore_checkpoint(version_1("detector"), old)


def test_a_run_may_resume_in_another_precision(tmp_path):
    half, again, full = (
        problem("style_seqcvae", x)[0] for x in ("mixed_float16", "mixed_float16", "float32")
    )
    restore_checkpoint(version_1("style_seqcvae"), half)
    half.optimizer.dynamic_scale.assign(8)
    stored = rewritten(half, tmp_path / "half")
    for trainer in (again, full):
        restore_checkpoint(tmp_path / "half", trainer)
    assert again.optimizer.dynamic_scale.numpy() == 8
    unscaled = {key: value for key, value in stored.items() if not key.startswith("loss_scale")}
    np.testing.assert_equal(rewritten(full, tmp_path / "full"), unscaled)


def test_a_run_resumes_under_another_search_and_forgets_its_best_score(tmp_path):
    config = {"fit": {"epochs": 3, "seed": 0}, "search": {"beam_width": 2}, "style_search": {}}
    progress = Progress(config=config, best_score=50)
    write_checkpoint(tmp_path / "run", problem("senti_attend")[0], progress)
    assert read_progress(tmp_path / "run", config).best_score == 50
    for changes in ({"search": {"beam_width": 5}}, {"style_search": {"wry": {"guidance": 1}}}):
        assert read_progress(tmp_path / "run", config | changes, changes).best_score is None
    assert read_progress(tmp_path / "run", config | {"fit": {"epochs": 4, "seed": 0}}).best_score
    with pytest.raises(UsageError, match="seed"):
        read_progress(tmp_path / "run", config | {"fit": {"epochs": 3, "seed": 1}})
