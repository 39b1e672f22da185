"""Files that a command must not replace or cannot write, and weights that it must not use."""

import logging
import resource
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
import typer
from PIL import Image
from safetensors.numpy import load_file, save_file
from toys import toy_model
from typer.testing import CliRunner

from keras_stylecap import Captioner
from keras_stylecap.cli.console import reporting_errors
from keras_stylecap.cli.main import app
from keras_stylecap.core.files import write_whole
from keras_stylecap.models.stored_weights import load_weights, weights_as_bytes
from keras_stylecap.serving.saved_model import _naming_disk_errors
from keras_stylecap.vision.photos import load_photo


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def explain(tmp_path, monkeypatch):
    """Runs the command on `a.png`, with a model that draws noise."""

    def explained(photo, **_):
        load_photo(photo)
        return SimpleNamespace(text="a dog", picture=lambda: Image.effect_noise((400, 400), 50))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Captioner, "from_preset", lambda _: SimpleNamespace(explain=explained))
    for name in ("a.png", "b.png"):
        Image.new("L", (1, 1)).save(name)
    return lambda *flags, photo="a.png": CliRunner().invoke(app, ["explain", photo, *flags])


def test_explain_replaces_a_file_only_if_asked_and_never_its_input(explain, tmp_path):
    (tmp_path / "link.png").symlink_to("a.png")
    for out in ("b.png", "new/../b.png"):
        result = explain("--out", out)
        assert (result.exit_code, "--overwrite" in result.stderr) == (2, True)
    for out in ("a.png", "new/../a.png", "link.png"):
        assert "the photo itself" in explain("--out", out, "--overwrite").stderr
    assert [load_photo(path).size for path in tmp_path.iterdir()] == [(1, 1)] * 3
    assert explain("--out", "b.png", "--overwrite").exit_code == 0
    assert load_photo("b.png").size == (400, 400)


def test_a_name_in_an_error_or_a_warning_is_escaped(explain):
    assert (
        "Cannot read bad\\x1b[31m.png" in explain("--out", "c.png", photo="bad\x1b[31m.png").stderr
    )
    record = logging.makeLogRecord({"msg": "Left out: %s", "args": ("\x1b[31m",)})
    assert logging.lastResort.format(record) == "Left out: \\x1b[31m"


def test_a_picture_that_does_not_fit_is_named_and_the_old_one_stays(explain, tmp_path):
    with files_of_at_most(100_000):
        result = explain("--out", "b.png", "--overwrite")
    assert (result.exit_code, result.stderr) == (1, "Error: b.png: File too large.\n")
    assert [load_photo(path).size for path in tmp_path.iterdir()] == [(1, 1)] * 2


def test_weights_and_an_export_that_do_not_fit_are_named(tmp_path, capsys):
    module = tf.Module()
    module.weight = tf.Variable(tf.ones(10**6))
    with files_of_at_most(10**6):
        with pytest.raises(typer.Exit), reporting_errors():
            write_whole(tmp_path / "weights", bytes(2 * 10**6))
        with pytest.raises(typer.Exit), reporting_errors(), _naming_disk_errors(tmp_path):
            tf.saved_model.save(module, str(tmp_path / "scratch"))
    expected = [f"Error: {path}: File too large." for path in (tmp_path / "weights", tmp_path)]
    assert capsys.readouterr().err.splitlines() == expected


@pytest.mark.parametrize(("byte", "share"), [(0, 1), (0, 0.5), (255, 0.1)])
def test_weights_that_a_broken_copy_filled_in_are_refused(tmp_path, byte, share):
    content = weights_as_bytes(toy_model())
    lost = int(share * (len(content) - 8 - int.from_bytes(content[:8], "little")))
    (tmp_path / "weights").write_bytes(content[:-lost] + bytes([byte]) * lost)
    with pytest.raises(ValueError, match="all zeros, or has values that are not numbers"):
        load_weights(toy_model(), tmp_path / "weights")


def test_biases_may_be_zero(tmp_path):
    (tmp_path / "weights").write_bytes(weights_as_bytes(model := toy_model()))
    stored = {k: x * (x.ndim > 1) for k, x in load_file(tmp_path / "weights").items()}
    save_file(stored, tmp_path / "weights")
    load_weights(model, tmp_path / "weights")
    assert not any(np.any(weight) for weight in model.weights if weight.ndim == 1)
