"""SigLIP in fewer bits, against float32."""

import io
import pickle

import numpy as np
import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from keras_stylecap import Captioner, UsageError
from keras_stylecap.cli.main import app
from keras_stylecap.vision import int8_tower, precision, siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder, fastest_precision
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.smoothing import smoothed

SPEC = EncoderSpec().pinned()


def features(photo, **options):
    encoder = ImageEncoder(SPEC, **options)
    found = encoder.encode([encoder.resize(np.asarray(load_photo(photo)))])[0]
    return [np.asarray(x, "float64") for x in found]


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def exact(temple):
    return features(temple)


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"precision": "bfloat16"}, 0.03),
        ({"precision": "int8"}, 0.07),
        ({"precision": "int8", "fast": True}, 0.5),
    ],
)
def test_features_stay_near_those_of_float32(temple, exact, options, most):
    grid, pooled = features(temple, **options)
    assert 0 < error(pooled, exact[1]) < most
    assert error(grid, exact[0]) < min(3 * most, error(grid.swapaxes(0, 1), exact[0]))


def test_int8_moves_features_less_than_saving_the_photo_again_does(temple, exact):
    load_photo(temple).save(again := io.BytesIO(), "JPEG", quality=50)
    rounded, saved = features(temple, precision="int8"), features(again)
    assert error(rounded[1], exact[1]) < error(saved[1], exact[1])


def test_smoothing_changes_the_weights_and_not_what_they_compute(temple, exact):
    stored = dict(siglip.stored_tensors(siglip.image_checkpoint(SPEC), siglip.IMAGE_PREFIX))
    weights = dict(smoothed(stored.items(), SPEC.name))
    assert sum(x is not stored[name] for name, x in weights.items()) == siglip.LAYERS * 14
    square = ImageEncoder(SPEC).resize(np.asarray(load_photo(temple)))
    for found, expected in zip(
        siglip.SiglipImageTower(weights).call(square[None]), exact, strict=True
    ):
        assert error(np.asarray(found[0]), expected) < 1e-3


def test_every_heavy_op_runs_in_xnnpack():
    """Outside it they are right, and six times as slow."""
    interpreter = int8_tower.Interpreter(model_content=int8_tower._kept_or_made(SPEC, 224))
    interpreter.allocate_tensors()
    assert [x["op_name"] for x in interpreter._get_ops_details()].count("DELEGATE") == 1


def test_the_kept_model_is_made_again_if_damaged_and_need_not_be_writable(
    tmp_path, monkeypatch, caplog
):
    made = []
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(int8_tower, "quantised", lambda *_: made.append(1) or b"weights")
    model = int8_tower._kept_or_made(SPEC, 224)
    assert (int8_tower._kept_or_made(SPEC, 224), len(made)) == (model, 1)
    [file] = tmp_path.rglob("*.tflite")
    for damaged in (b"", model[:-1], bytes(len(model)), b"W" + model[1:]):
        file.write_bytes(damaged)
        assert int8_tower._kept_or_made(SPEC, 224) == file.read_bytes() == model
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(file))
    assert int8_tower._kept_or_made(SPEC, 224) == model
    assert "each start is slower" in caplog.text


@pytest.mark.parametrize(
    ("flags", "encoder", "gpus", "expected"),
    [
        ("avx2 avx_vnni", SPEC.name, [], "int8"),
        ("avx512_vnni", SPEC.name, [], "int8"),
        ("avx2 avx512f", SPEC.name, [], "float32"),
        ("avx512_vnni", SPEC.name, ["GPU:0"], "float32"),
        ("avx512_vnni", "google/siglip-base-patch16-224", [], "float32"),
    ],
)
def test_the_default_goes_by_the_machine(tmp_path, monkeypatch, flags, encoder, gpus, expected):
    (tmp_path / "cpuinfo").write_text(f"flags\t\t: fpu {flags}\n")
    monkeypatch.setattr(precision, "_PROCESSOR", tmp_path / "cpuinfo")
    monkeypatch.setattr("tensorflow.config.get_visible_devices", lambda _: gpus)
    assert fastest_precision(EncoderSpec(name=encoder)) == expected


def test_fast_reaches_the_encoder_from_the_command_and_from_a_copy(temple):
    [caption] = pickle.loads(pickle.dumps(Captioner.from_preset(fast=True))).generate(temple)
    assert caption != Captioner.from_preset(precision="int8").generate(temple)[0]
    result = CliRunner().invoke(app, ["caption", str(temple), "--fast", "--format", "jsonl"])
    assert f'"score": {caption.to_dict()["score"]}' in result.stdout


def test_what_cannot_be_had_is_refused(tmp_path):
    with pytest.raises(UsageError, match="float32, bfloat16, int8"):
        Captioner.from_preset(precision="int4")
    with pytest.raises(UsageError, match="fast goes with precision int8"):
        Captioner.from_preset(precision="float32", fast=True)
    with pytest.raises(UsageError, match=r"Choose from float32, bfloat16\."):
        Captioner.from_preset().export(tmp_path, precision="int8")
    with pytest.raises(UsageError, match="fast needs a model on SigLIP"):
        precision.check_precision(EncoderSpec(name="timm/resnet18.a1_in1k"), None, fast=True)
