import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keras_stylecap.cli.main import app


def stylecap(*arguments, cwd=None):
    command = [sys.executable, Path(sys.executable).with_name("stylecap")]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--help"], 0, "caption"),
        (["caption", "--help"], 0, "Exit status"),
        (["caption", "a.jpg", "--style", "wry"], 2, "humorous"),
        (["caption", "a.jpg", "--model", "nonesuch"], 2, "senti_attend"),
        (["caption", "a.jpg", "-n", "1000000"], 2, "100"),
        (["caption", "a.jpg", "--format", "xml"], 2, "jsonl"),
        (["caption", "a.jpg", "--grounding", "weak"], 2, "needs a model with a detector"),
        (["detect", "a.jpg", "--model", "senti_attend"], 2, "style_seqcvae_grounded"),
        (["detect", "a.jpg", "--score-threshold", "50"], 2, "score_threshold"),
        (["explain", "a.jpg", "--out", "a.jpg"], 2, ".png"),
        (["caption", "a.jpg", "--beam-width", "101"], 2, "100"),
        (["caption", "a.jpg", "--sidecar", "../x"], 2, "such as .txt"),
        (["caption"], 2, "--table"),
        (["caption", "a.jpg", "--output", os.devnull, "--format", "csv"], 2, "left alone"),
        (["finetune", "nonesuch.csv", "--out", "nonesuch"], 1, "Cannot read nonesuch.csv"),
        (["demo", "--model", "nonesuch"], 2, "senti_attend"),
        (["export", "-n", "101"], 2, "100"),
        (["caption", "a.jpg", "--server", "localhost"], 2, "http://HOST:8501"),
        (["caption", "a.jpg", "--server", "http://127.0.0.1:1", "--top-p", "1"], 2, "--top-p"),
    ],
)
def test_help_and_wrong_usage_do_not_import_tensorflow(
    arguments, status, message, tmp_path, monkeypatch
):
    for name in ("tensorflow", "keras"):  # `-X importtime` would miss an import that is muted.
        (tmp_path / f"{name}.py").write_text("raise SystemExit(99)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    result = stylecap(*arguments)
    assert result.returncode == status
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--avoid", "Frisbe"], "Near words: frisbee"),
        (["--include", "dog", "--avoid", "DOG"], "to be avoided"),
    ],
)
def test_bad_words_are_wrong_usage_even_if_no_photo_can_be_read(words, message):
    result = CliRunner().invoke(app, ["caption", "missing.jpg", *words])
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("flags", "wanted", "is_banned"),
    [
        ([], "dirty boy", True),
        (["--no-default-bans"], "dirty boy", False),
        (["--no-default-bans"], "zebra", True),
    ],
)
def test_a_ban_list_adds_to_the_default_one_unless_that_is_lifted(
    tmp_path, flags, wanted, is_banned
):
    (tmp_path / "ban.txt").write_text("zebra")
    options = ["--model", "style_seqcvae", "--ban-list", str(tmp_path / "ban.txt"), *flags]
    result = CliRunner().invoke(app, ["caption", "missing.jpg", "--include", wanted, *options])
    assert ("because of the ban list" if is_banned else "Cannot read missing.jpg") in result.stderr


def test_json_lines_keep_the_order_and_go_on_past_a_bad_file(tmp_path, temple, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    monkeypatch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    (tmp_path / "trip").mkdir()
    shutil.copy(temple, tmp_path / "trip/caf\u00e9 1.JPG")
    (tmp_path / "bad.jpg").write_text("no photo")
    options = ["--style", "negative", "--style", "neutral", "-n", "2", "--format", "jsonl"]
    options += ["--model", "style_seqcvae", "--include", "lake", "--diversity", "1"]
    options += ["--strength", "0.9", "--seed", "0"]
    result = stylecap("caption", "./bad.jpg", "trip", *options, cwd=tmp_path)
    bad, good = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert bad["file"] == "./bad.jpg"
    assert "./bad.jpg" in bad["error"]
    assert result.stderr == f"Error: {bad['error']}\n"  # And no noise from TensorFlow.
    assert good["file"] == "trip/caf\u00e9 1.JPG"
    assert [c["style"] for c in good["captions"]] == ["negative"] * 2 + ["neutral"] * 2
    assert all("lake" in caption["text"].split() for caption in good["captions"])
    first = good["captions"][0]
    assert set(first) == set("text sentence style score confidence finished retrieved".split())
    assert first["sentence"] == f"{first['text'].capitalize()}."
    assert 0 < first["confidence"] <= 1
