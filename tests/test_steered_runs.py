"""Runs that are killed, extended, changed and started from others, on imported features."""

import json
import signal

import numpy as np
import pytest
import tensorflow as tf
import yaml
from PIL import Image
from processes import running
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from toy_runs import KILLED_WHILE_SAVING, SCRIPT, curve, progress_of, write_project
from toys import SCRIPTS, script

import keras_stylecap
from keras_stylecap import AttributeDetector, SentiAttend
from keras_stylecap.presets.preset import Preset
from keras_stylecap.training.validation import Validator


@pytest.fixture
def config(tmp_path):
    """Three steps an epoch, with dropout, and without validation."""
    config = write_project(tmp_path)
    config["data"]["validation"] = []
    config["model"]["dropout"] = 0.2
    config["fit"] |= {"epochs": 2, "schedule": "constant"}
    config["machine"] |= {"log_steps": 1, "checkpoint_steps": 5}
    return config


def train(folder, config, out="run", status=0, **fit):
    result = script(SCRIPT, folder, config | {"fit": config["fit"] | fit}, "--out", folder / out)
    assert result.exit_code == status, result.output
    return result


def state(run):
    return load_file(run / "checkpoint.safetensors")


def hparams_of(run):
    events = EventAccumulator(str(run / "logs")).Reload()
    [content] = events.PluginTagToContent("hparams").values()
    return parse_session_start_info_plugin_data(content).hparams


@pytest.mark.slow
def test_a_run_killed_within_an_epoch_ends_as_an_unbroken_one(tmp_path, config):
    config["fit"]["schedule"] = "cosine"
    config["machine"]["checkpoint_steps"] = 1
    (tmp_path / "killed.yaml").write_text(yaml.safe_dump(config))
    run, unbroken = tmp_path / "run", tmp_path / "unbroken"
    command = [SCRIPTS / SCRIPT, "--config", tmp_path / "killed.yaml", "--data", tmp_path]
    with running(tmp_path, (["-c", KILLED_WHILE_SAVING, 6, *command, "--out", run], {})) as wait:
        train(tmp_path, config, "unbroken")
        statuses, logs = wait()
    assert statuses == [-signal.SIGKILL], logs
    assert "Resuming at step 2 of epoch 2" in train(tmp_path, config).stderr
    np.testing.assert_equal(state(run), state(unbroken))
    for tag in ("epoch_loss", "epoch_word_loss", "batch_loss", "batch_gradient_norm"):
        assert curve(run, "train", tag) == curve(unbroken, "train", tag)


def test_a_run_says_what_it_trains_and_logs_each_step(tmp_path, config):
    result, run = train(tmp_path, config, schedule="linear"), tmp_path / "run"
    assert result.stdout == f"After epoch 2: {run / 'last'}\n"
    for line in ("  neutral: 7\n", "Vocabulary: 9 words.", "Training on ", "Epoch 2/2, step 3/3"):
        assert line in result.stderr
    assert not set(result.stderr) & set("\x1b\r\b")
    assert not (run / "best").exists()
    last = load_file(run / "last/weights.safetensors")["word_bias"]
    np.testing.assert_allclose(last, state(run)["optimizer/word_bias/average"], rtol=1e-3)

    rates = {step: 0.02 * (1 - step / 6) for step in range(1, 7)}
    assert curve(run, "train", "batch_learning_rate") == pytest.approx(rates, abs=1e-7)
    for tag in ("batch_gradient_norm", "batch_steps_per_second", "batch_word_loss"):
        assert min(curve(run, "train", tag).values()) > 0
    # An epoch's batches have 3, 3 and 1 captions, in some order.
    steps, epochs = curve(run, "train", "batch_loss"), curve(run, "train", "epoch_loss")
    assert list(epochs) == [1, 2]
    own = np.array([steps[4], steps[5], steps[6]])
    assert np.abs((3 * own.sum() - 2 * own) / 7 - epochs[2]).min() < 1e-4
    assert hparams_of(run)["fit.schedule"].string_value == "linear"

    refused = train(tmp_path, config, status=2, schedule="linear", epochs=3).stderr
    assert "fit.epochs was 2 and is now 3, but the linear schedule" in refused


@pytest.mark.slow
def test_a_finished_run_takes_more_epochs_and_another_search(tmp_path, config, monkeypatch):
    scores = iter([50, 40, 20, 10])
    monkeypatch.setattr(Validator, "scores", lambda *_: {"cider": {"neutral": next(scores)}})
    monkeypatch.setattr(Validator, "captions", lambda self, photos, style: ["x"] * len(photos))
    run = tmp_path / "run"
    train(tmp_path, config, "unbroken", epochs=3)
    config["data"]["validation"] = config["data"]["train"]
    assert "CIDEr 50.0" in train(tmp_path, config).stdout
    best = (run / "best/weights.safetensors").read_bytes()
    assert best != (run / "last/weights.safetensors").read_bytes()

    config["search"]["beam_width"] = 3
    assert "CIDEr 20.0" in train(tmp_path, config).stdout
    for name in ("best", "last"):
        assert json.loads((run / name / "config.json").read_text())["search"]["beam_width"] == 3
    assert "After epoch 1. Validation: cider 20.0" in (run / "best/README.md").read_text()

    assert "CIDEr 20.0" in train(tmp_path, config, epochs=3).stdout
    assert (run / "best/weights.safetensors").read_bytes() == best
    np.testing.assert_equal(state(run), state(tmp_path / "unbroken"))
    assert progress_of(run)["epochs_done"] == hparams_of(run)["fit.epochs"].number_value == 3
    assert "already past epoch 2" in train(tmp_path, config, status=2).stderr


def test_a_subclass_trains_and_its_checkpoint_starts_another_run(tmp_path, config, caplog):
    class Shifted(SentiAttend):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.shift = self.add_weight((), "zeros", name="shift")

        def call(self, inputs, training=False):
            self.add_loss(1000 + tf.identity(self.shift))
            return super().call(inputs, training=training)

    config["fit"]["epochs"] = 1
    first = tmp_path / "first"
    (tmp_path / "first.yaml").write_text(yaml.safe_dump(config))
    keras_stylecap.fit(Shifted, tmp_path / "first.yaml", tmp_path, first)
    assert curve(first, "train", "epoch_loss")[1] > 1000
    assert state(first)["model/shift"] < 0
    assert "saved as a plain SentiAttend" in caplog.text
    old = Preset.load(first / "last").vocabulary.tokens

    (tmp_path / "captions.txt").write_text("p0.jpg\tdog dog green car\n")
    config["start_from"] = str(first / "checkpoint.safetensors")
    assert "Starting from" in train(tmp_path, config, learning_rate=1e-12).stderr
    new = Preset.load(tmp_path / "run/last").vocabulary.tokens
    assert old.index("dog") != new.index("dog")
    theirs, ours = (state(x)["model/word_embedding/embeddings"] for x in (first, tmp_path / "run"))
    np.testing.assert_allclose(ours[new.index("dog")], theirs[old.index("dog")], atol=1e-7)


@pytest.mark.slow
def test_a_detectors_subclass_trains_and_is_validated_later(tmp_path, toy_encoder):
    class Shifted(AttributeDetector):
        def call(self, inputs, training=False):
            self.add_loss(1000.0)
            return super().call(inputs, training=training)

    photo = Image.new("RGB", (80, 40), "white")
    photo.paste("red", (0, 0, 40, 20))
    photo.save(tmp_path / "a.png")
    boxes = [{"file": "a.png", "regions": [{"box": [0, 0, 40, 20], "label": "dog"}]}]
    (tmp_path / "boxes.json").write_text(json.dumps(boxes))
    run, sources = tmp_path / "run", [{"format": "plain", "boxes": "boxes.json"}]

    def fit(validation, **model):
        config = {
            "data": {"train": sources, "validation": validation, "max_boxes": 2},
            "model": {"grid": {"cell_dim": 4, "map_dim": 2, "head_dim": 4}, "crop_size": 2} | model,
            "fit": {"epochs": 1},
            "machine": {"feature_cache": str(tmp_path / "cache")},
        }
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        return keras_stylecap.fit(Shifted, tmp_path / "config.yaml", tmp_path, run)

    assert "Best" not in fit([])
    assert curve(run, "train", "epoch_loss")[1] > 1000
    assert "Best" in fit(sources, min_regions=1, score_threshold=1)
    assert json.loads((run / "last/detector.json").read_text())["model"]["min_regions"] == 1
    stored = load_file(run / "best/detector.safetensors")["class_head/bias"]
    assert stored.any()
    np.testing.assert_equal(stored, state(run)["model/class_head/bias"].astype("float16"))
