"""The README's examples, as they are written. test_export.py runs `stylecap export`."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keras_stylecap.cli.main import app

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
ELSEWHERE = ("export", "demo")  # test_export.py and test_web_page.py start these.


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch, data, one_encoder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("keras_stylecap.training.validation.DEFAULT_ROOT", tmp_path / "cache")
    (tmp_path / "photos").mkdir()
    for name in ("bus.jpg", "photo.jpg", "photos/1.jpg"):
        shutil.copy(data / "photos/000000001584.jpg", name)
    shutil.copy(data / "photos/000000000139.jpg", "photos/2.jpg")
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    Path("products.csv").write_text("sku,image,subject\n007,photos/1.jpg,Route 8 Bus")
    Path("lines.txt").write_text("".join(f"Meet our bus number {x}!\n" for x in range(10)))
    Path("results.json").write_text(json.dumps([{"image_id": 1, "caption": "a bear"}]))
    notes = [{"image_id": 1, "caption": "a big bear"}]
    images = [{"id": 1, "file_name": "1.jpg"}]
    Path("captions.json").write_text(json.dumps({"images": images, "annotations": notes}))
    return tmp_path


def run(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, (arguments, result.output)
    assert result.stdout.strip() or "--output" in arguments, arguments
    return result.stdout


@pytest.mark.slow
def test_the_examples_run_and_the_output_shown_is_real(folder, capsys):
    [shown] = blocks("text")
    styles = re.findall(r"^  (\w+)", shown, re.MULTILINE)
    assert run(["caption", "docs/flower.jpg", *(f"--style={style}" for style in styles)]) == shown
    lines = [shlex.split(line, comments=True) for x in blocks("sh") for line in x.splitlines()]
    commands = [words[1:] for words in lines if words[0] == "stylecap"]
    assert len(commands) > 8
    for command in commands:
        if command[0] not in ELSEWHERE:
            run(command + ["--epochs", "1"] * (command[0] == "finetune"))
    assert (folder / "photos/2.txt").read_text().strip()
    assert "Route 8 Bus" in (folder / "results.csv").read_text().split("Route 8 Bus", 1)[1]
    [program] = blocks("python")
    exec(program, {})
    assert capsys.readouterr().out.count("bus") == 3
