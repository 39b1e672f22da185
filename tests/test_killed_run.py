"""The fit script on two real workers, of which one is killed."""

import json
import signal

import numpy as np
import pytest
import yaml
from processes import running, two_workers
from safetensors import safe_open
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import SCRIPTS, bottom_up_row, script

SCRIPT = "train_senti_attend.py"
# Runs a script, and dies with half of its third checkpoint written: that of epoch 2.
KILLED_WHILE_SAVING = """
import os, runpy, signal, sys

saves = []

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("checkpoint.safetensors"):
        saves.append(arguments[0])
        if len(saves) == 3:
            os.truncate(saves[-1], os.path.getsize(saves[-1]) // 2)
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def write_project(folder):
    """Imported features need no encoder. Of 7 captions in threes, the last is alone."""
    texts = ["a red dog", "a blue car", "two birds fly now"] * 2 + ["a red dog"]
    rows = [bottom_up_row(f"p{i}", np.eye(6)[[i % 3, 3]]) for i in range(len(texts))]
    (folder / "features.tsv").write_text("\n".join(rows))
    (folder / "captions.txt").write_text("".join(f"p{i}.jpg\t{x}\n" for i, x in enumerate(texts)))
    sources = [{"format": "flickr8k", "captions": "captions.txt"}]
    config = {
        "data": {"train": sources, "validation": sources, "min_word_count": 1},
        "regions": {"imported": ["features.tsv"], "count": 2},
        "model": {"hidden_dim": 8, "word_dim": 8, "style_dim": 2, "attention_dim": 4}
        | {"dropout": 0, "style_dropout": 0, "variant": "no_l2"},
        "fit": {"epochs": 3, "batch_size": 3, "learning_rate": 0.02, "schedule": "cosine"}
        | {"average_momentum": 0.5, "clip_norm": 1},
        "search": {"beam_width": 1, "max_words": 4},
        "machine": {"feature_cache": str(folder / "cache")},
    }
    (folder / "workers.yaml").write_text(yaml.safe_dump(config))
    return config


def progress_of(run):
    with safe_open(run / "checkpoint.safetensors", "numpy") as stored:
        return json.loads(stored.metadata()["progress"])


def curve(run, part, tag):
    events = EventAccumulator(str(run / "logs" / part), {"tensors": 0}).Reload().Tensors(tag)
    return {e.step: np.frombuffer(e.tensor_proto.tensor_content, "float32")[0] for e in events}


def test_workers_whose_chief_is_killed_while_saving_end_as_one_unbroken_device_does(tmp_path):
    config = write_project(tmp_path)
    run, elsewhere, unbroken = (tmp_path / name for name in ("run", "elsewhere", "unbroken"))
    command = [SCRIPTS / SCRIPT, "--config", tmp_path / "workers.yaml", "--data", tmp_path, "--out"]

    def workers(*before):
        chief, worker = two_workers()
        return running(tmp_path, ([*before, *command, run], chief), ([*command, elsewhere], worker))

    with workers("-c", KILLED_WHILE_SAVING) as wait:
        assert script(SCRIPT, tmp_path, config, "--out", unbroken, "--profile", 2, 3).exit_code == 0
        statuses, logs = wait()
    assert statuses == [-signal.SIGKILL, 1], logs
    assert "Start every worker again" in logs[1]
    assert progress_of(run)["epochs_done"] == 1
    assert list(run.glob(".*.safetensors"))

    with workers() as wait:
        statuses, logs = wait()
    assert statuses == [0, 0], logs
    assert ("Epoch 1/3" in logs[0], "Epoch 2/3" in logs[0]) == (False, True)
    assert not elsewhere.exists()
    assert not list(run.glob(".*"))
    for file, tolerance in (("checkpoint", 1e-4), ("best/weights", 2e-3)):  # The best is float16.
        found, wanted = (load_file(x / f"{file}.safetensors") for x in (run, unbroken))
        assert found.keys() == wanted.keys()
        for name, value in wanted.items():
            np.testing.assert_allclose(found[name], value, atol=tolerance, err_msg=name)
    assert progress_of(run) == progress_of(unbroken)
    for part, tag in (("train", "epoch_loss"), ("validation", "epoch_loss")):
        assert curve(run, part, tag) == pytest.approx(curve(unbroken, part, tag), rel=1e-4)
    [profile] = unbroken.glob("logs/train/plugins/profile/*/*.xplane.pb")
    assert b"MatMul" in profile.read_bytes()
