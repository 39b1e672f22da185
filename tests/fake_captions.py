"""`stylecap caption` around a `generate` that needs no model."""

import json
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import Caption, PhotoError, UsageError
from keras_stylecap.cli import caption as command
from keras_stylecap.cli.main import app


class FakeCommand:
    """`before` is called with each photo's name, and `calls` has those of the last run."""

    def __init__(self):
        self.calls, self.before = [], lambda name: None

    def generate(self, file, style=None, **options):
        if isinstance(file, list):
            return [self.generate(each, style, **options) for each in file]
        self.before(Path(file).name)
        self.calls.append((file, {"style": style, **options}))
        if "wry" in (style or ()):
            raise UsageError("Unknown style 'wry'.")
        if "bad" in Path(file).name or not Path(file).is_file():
            raise PhotoError(f"Cannot read {file}.")
        start = f"{options.get('prefix', '')}{options.get('subject', Path(file).stem)} sits"
        finished = options.get("max_words") is None
        return [
            Caption("a thing sits", name, -1.0, f"{start}, {name}.", 0.5, finished)
            for name in style or ["neutral"]
        ]

    def __call__(self, *arguments, status=0, charset="utf-8"):
        self.calls.clear()
        arguments = ["caption", *map(str, arguments)]
        result = CliRunner(charset=charset).invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    @property
    def photos(self):
        return [Path(file).name for file, _ in self.calls]


@pytest.fixture(name="run")
def fake_command(tmp_path, monkeypatch):
    """In a folder that has `d/a.png`, `d/b.png` and `d/c.png`."""
    fake = FakeCommand()
    monkeypatch.setattr(command, "_local", lambda *_: fake.generate)
    monkeypatch.chdir(tmp_path)
    add_photos("d/a.png", "d/b.png", "d/c.png")
    return fake


def add_photos(*names):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (4, 4)).save(name)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def interrupt_at(photo):
    def before(name):
        if name == photo:
            raise KeyboardInterrupt

    return before
