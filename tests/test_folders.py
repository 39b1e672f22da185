import os

import pytest
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import Caption
from keras_stylecap.cli import caption as command
from keras_stylecap.cli.main import app
from keras_stylecap.data.folders import photos_in
from keras_stylecap.vision.photos import load_photo


@pytest.fixture
def folder(tmp_path):
    for name in ("folder.jpg", ".thumbnails"):
        (tmp_path / name).mkdir()
    names = "b.JPG a.png a.jpg ._a.png .DS_Store notes.txt folder.jpg/c.heic .thumbnails/d.jpg"
    for name in names.split():
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    return tmp_path


def test_a_folder_lists_its_photos_only(folder):
    direct = [str(folder / name) for name in ("a.jpg", "a.png", "b.JPG")]
    assert list(photos_in(str(folder))) == direct
    assert list(photos_in(str(folder), True)) == [*direct, str(folder / "folder.jpg/c.heic")]


def listing(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [
        os.path.relpath(found, folder / "top") for found in photos_in(str(folder / "top"), True)
    ]


def test_rarer_suffixes_are_listed_and_other_files_are_counted(tmp_path, caplog):
    photos = "a.HIF b.jpe c.MPO d.jif e.apng f.dib".split()
    others = "a.txt g.CR2 h.cr2 i.mov j".split()
    assert listing(tmp_path, " ".join(f"top/{name}" for name in photos + others)) == photos
    [warning] = caplog.messages
    assert "4 (2 .cr2, 1 .mov, 1 with no suffix)" in warning


def test_linked_folders_are_followed_once_and_never_upwards(tmp_path, caplog):
    for name in ("top/z", "far"):
        (tmp_path / name).mkdir(parents=True)
    links = {"top/a": "top/z", "top/b": "far", "top/c": "far", "top/up": ".", "far/back": "top"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert listing(tmp_path, "top/z/1.png far/2.png outside.png") == ["z/1.png", "b/2.png"]
    named = {message.split("'")[1] for message in caplog.messages}
    assert named == {str(tmp_path / "top" / name) for name in ("a", "c", "up", "b/back")}


def test_a_nas_s_thumbnails_and_bins_are_no_photos(tmp_path, caplog):
    names = "top/a.jpg top/@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg top/b/#recycle/c.jpg"
    assert listing(tmp_path, names) == ["a.jpg"]
    assert "passed over: 2" in caplog.text


def test_a_pipe_in_a_folder_is_named_and_the_run_goes_on(tmp_path, monkeypatch):
    def generate(file, **options):
        return [Caption(load_photo(file).mode, "neutral", 0, "Fine.")]

    os.mkfifo(tmp_path / "a.png")
    Image.new("L", (1, 1)).save(tmp_path / "b.png")
    monkeypatch.setattr(command, "_local", lambda *_: generate)
    result = CliRunner().invoke(app, ["caption", str(tmp_path)])
    assert (result.exit_code, "a.png" in result.stderr, "b.png" in result.stdout) == (1, True, True)
