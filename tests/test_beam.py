"""The Beam transform and its script, against the command."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.localfilesystem import LocalFileSystem
from typer.testing import CliRunner

from caption_on_beam import app as script
from keras_stylecap import UsageError
from keras_stylecap.beam import CaptionPhotos
from keras_stylecap.cli.main import app
from keras_stylecap.presets.config import find_preset
from keras_stylecap.vision.photos import load_photo

SCRIPT = Path(__file__).parents[1] / "scripts/caption_on_beam.py"


@pytest.fixture
def folder(tmp_path, temple):
    photos, whole = tmp_path / ".shop/photos", load_photo(temple)
    for index, name in enumerate(["a.jpg", "b.PNG", "new/c.webp", "é d.jpg", "@eaDir/e.jpg"]):
        (photos / name).parent.mkdir(parents=True, exist_ok=True)
        whole.crop((80 * index, 0, 640, 427)).save(photos / name)
    for name in ("cut.jpg", "a.txt", "._a.jpg"):
        (photos / name).write_bytes(temple.read_bytes()[:2000])
    return photos


def lines(folder, pattern):
    return sorted(x for file in folder.glob(pattern) for x in file.read_text().splitlines())


@pytest.mark.slow
def test_two_processes_write_the_commands_lines(folder, tmp_path):
    options = ["--style", "positive", "--style", "humorous", "-n", "2", "--seed", "3"]
    runner = ["--runner=FnApiRunner", "--direct_running_mode=multi_processing"]
    command = [sys.executable, SCRIPT, "--photos", "photos/**", "--out", "../out", *options]
    subprocess.run([*command, *runner, "--direct_num_workers=2"], cwd=folder.parent, check=True)
    result = CliRunner().invoke(app, ["caption", str(folder), "-r", "--format=jsonl", *options])
    captions, [failed] = (lines(tmp_path, f"out/{x}-*.jsonl") for x in ("captions", "failed"))
    assert len(captions) == 4
    assert json.loads(failed)["file"] == str(folder / "cut.jpg")
    assert sorted([*captions, failed]) == sorted(result.stdout.splitlines())


class Bucket(LocalFileSystem):
    """`bucket:///x` is the file `/x`."""

    @classmethod
    def scheme(cls):
        return "bucket"

    def match(self, patterns, limits=None):
        found = FileSystems.match([x.removeprefix("bucket://") for x in patterns], limits)
        for file in (file for match in found for file in match.metadata_list):
            file.path = f"bucket://{file.path}"
        return found

    def open(self, path, *arguments):
        return super().open(path.removeprefix("bucket://"), *arguments)


def test_the_preset_and_the_photos_may_be_on_another_file_system(folder, tmp_path):
    shutil.copytree(find_preset("senti_attend"), tmp_path / "preset")
    (bans := tmp_path / "bans.txt").write_text("a\n")
    caption = CaptionPhotos(f"bucket://{tmp_path}/preset", ban_list=bans)
    bans.unlink()  # A worker would not have it.
    with beam.Pipeline("FnApiRunner") as pipeline:
        found = pipeline | beam.Create([f"bucket://{folder}/{x}.jpg" for x in "az"]) | caption
        for name in ("captions", "failed"):
            found[name] | name >> beam.io.WriteToText(str(tmp_path / name))
    [good], [bad] = (map(json.loads, lines(tmp_path, f"{x}-*")) for x in ("captions", "failed"))
    words = good["captions"][0]["text"].split()
    assert len(words) > 2
    assert "a" not in words
    assert bad["error"] == f"Cannot read bucket://{folder}/z.jpg: No such file or directory."


def test_wrong_usage_fails_before_anything_runs(folder, tmp_path):
    with pytest.raises(UsageError, match="sarcastic"):
        CaptionPhotos(style="sarcastic")
    (tmp_path / "captions-00000-of-00001.jsonl").write_text("kept")
    for pattern, message in ((f"{folder}/*.gif", "No file matches"), (f"{folder}/*", "already")):
        result = CliRunner().invoke(script, ["--photos", pattern, "--out", str(tmp_path)])
        assert (result.exit_code, message in result.stderr) == (2, True)
