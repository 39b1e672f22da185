"""What can be checked of training on GPUs without one."""

import json
import os

import numpy as np
import pytest
import tensorflow as tf
import yaml
from PIL import Image
from processes import running
from toys import SCRIPTS

from keras_stylecap.training import devices, replicas
from keras_stylecap.training.config import DetectorTrainingConfig
from keras_stylecap.training.detector_corpus import DetectorCorpus

NVIDIA_CARD, NVIDIA_AUDIO = ("0x10de", "0x030200"), ("0x10de", "0x040300")


@pytest.mark.parametrize(
    ("device", "gpus", "visible", "warning"),
    [
        (NVIDIA_CARD, [], "0", "'.[gpu]'"),
        (NVIDIA_CARD, [], "", "CUDA_VISIBLE_DEVICES"),
        (NVIDIA_CARD, ["a"], "0", None),
        (NVIDIA_AUDIO, [], "0", None),
        (("0x8086", "0x030000"), [], "0", None),
    ],
)
def test_an_unused_card_is_named(tmp_path, monkeypatch, caplog, device, gpus, visible, warning):
    (tmp_path / "0000:01:00.0").mkdir()
    for name, value in zip(("vendor", "class"), device, strict=True):
        (tmp_path / "0000:01:00.0" / name).write_text(f"{value}\n")
    monkeypatch.setattr(devices, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(devices, "WSL_DRIVER", tmp_path / "absent")
    monkeypatch.setattr(devices, "gpus", lambda: gpus)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    devices.warn_of_unused_card()
    assert warning in caplog.text if warning else not caplog.text


def test_one_device_names_only_the_card_that_it_uses(monkeypatch):
    monkeypatch.setattr(devices, "gpus", lambda: ["A100", "T4"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda x: {"device_name": x})
    assert devices.describe_devices(tf.distribute.get_strategy()) == "Training on A100."


@pytest.mark.parametrize(("gpus", "kind"), [([], "AUTO"), (["a"], "NCCL")])
def test_gpu_workers_ask_for_nccl_and_for_memory_on_demand(monkeypatch, gpus, kind):
    made = []
    cluster = {"cluster": {"worker": ["localhost:1"]}, "task": {"type": "worker", "index": 0}}
    monkeypatch.setattr(os, "environ", {"TF_CONFIG": json.dumps(cluster)})
    monkeypatch.setattr(replicas, "gpus", lambda: gpus)
    monkeypatch.setattr(tf.distribute, "MultiWorkerMirroredStrategy", lambda _, x: made.append(x))
    replicas.Replicas.named("auto")
    assert [options.implementation.name for options in made] == [kind]
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def write_photos(folder, sizes):
    """Gives the `data` of a detector's config."""
    rng, photos = np.random.default_rng(0), []
    for index, size in enumerate(sizes):
        Image.fromarray(rng.integers(0, 256, (*size, 3), "uint8")).save(folder / f"{index}.png")
        photos.append({"file": f"{index}.png", "regions": [{"box": [1, 1, 30, 30], "label": "a"}]})
    (folder / "boxes.json").write_text(json.dumps(photos))
    return {"train": [{"format": "plain", "boxes": "boxes.json"}], "max_boxes": 2}


def test_with_xla_a_resnet_detector_sees_few_shapes_and_the_same_pixels(tmp_path):
    data = write_photos(tmp_path, np.random.default_rng(0).integers(40, 100, (24, 2)))

    def images(xla):
        config = {
            "data": data,
            "model": {"resnet": {"short_side": 64, "long_side": 128}},
            "fit": {"batch_size": 2},
            "machine": {"jit_compile": xla},
        }
        batches = DetectorCorpus(
            DetectorTrainingConfig.checked(config), tmp_path
        ).training_batches()
        return [x["image"] for x in batches.dataset(range(3)).as_numpy_iterator()]

    tight, padded = images(False), images(True)
    assert len({x.shape for x in tight}) > 20
    assert {side for x in padded for side in x.shape[1:3]} <= {64, 96, 128}
    for small, large in zip(tight, padded, strict=True):
        np.testing.assert_equal(large[:, : small.shape[1], : small.shape[2]], small)


@pytest.mark.slow
def test_xla_compiles_a_resnet_detector_twice_for_eight_shapes_of_photo(tmp_path):
    resnet = {"name": "timm/resnet18.a1_in1k", "short_side": 32, "long_side": 64}
    config = {
        "data": write_photos(tmp_path, [(40, width) for width in range(44, 76, 4)]),
        "model": {"resnet": resnet, "train_proposals": [16, 4], "crop_size": 2},
        "fit": {"epochs": 1, "batch_size": 1},
        "machine": {"jit_compile": True},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    command = [SCRIPTS / "train_detector.py", "--config", tmp_path / "config.yaml"]
    command += ["--data", tmp_path, "--out", tmp_path / "run"]
    dump = f" --xla_dump_to={tmp_path / 'dump'} --xla_dump_hlo_module_re=gradients"
    with running(tmp_path, (command, {"XLA_FLAGS": os.environ["XLA_FLAGS"] + dump})) as wait:
        statuses, logs = wait()
    assert statuses == [0], logs
    assert len(list(tmp_path.glob("dump/*before_optimizations.txt"))) == 2
