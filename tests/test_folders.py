import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import Caption, PhotoError
from keras_stylecap.cli import caption as command
from keras_stylecap.cli.main import app
from keras_stylecap.data.folders import Sidecars, photos_in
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
    def generate(file):
        return [Caption(load_photo(file).mode, "neutral", 0, "Fine.")]

    os.mkfifo(tmp_path / "a.png")
    Image.new("L", (1, 1)).save(tmp_path / "b.png")
    monkeypatch.setattr(command, "_local", lambda *_: generate)
    result = CliRunner().invoke(app, ["caption", str(tmp_path)])
    assert (result.exit_code, "a.png" in result.stderr, "b.png" in result.stdout) == (1, True, True)


@given(st.sets(st.from_regex(r"[aA](\.(jpg|JPG|png|txt)){1,3}", fullmatch=True), min_size=1))
def test_no_two_photos_share_a_sidecar(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    photos = [folder / x for x in {x.lower(): x for x in names}.values() if x[-3:] != "txt"]
    for photo in photos:
        photo.touch()
    sidecars = Sidecars(".txt")
    assert len({str(sidecars.of(photo)).lower() for photo in photos}) == len(photos)


def test_sidecars_are_kept_unless_asked_and_a_failed_photo_gets_none(folder, monkeypatch):
    def run(text, *flags):
        def generate(file):
            if file.endswith("heic") and text == "first":
                raise PhotoError(f"Cannot read {file}.")
            return [Caption("text", "neutral", 0, x) for x in (f"{text} {Path(file).name}", "é")]

        monkeypatch.setattr(command, "_local", lambda *_: generate)
        result = CliRunner().invoke(app, ["caption", str(folder), "--sidecar", ".txt", *flags])
        files = (x for x in folder.rglob("*.txt") if x.stat().st_size)
        return result.exit_code, {x.name: x.read_text("utf-8") for x in files}

    first = {"a.jpg.txt": "a.jpg", "a.png.txt": "a.png", "b.txt": "b.JPG"}
    first = {name: f"first {photo}\né\n" for name, photo in first.items()}
    assert run("first", "--recursive") == (1, first)
    assert run("second", "-r") == (0, first | {"c.txt": "second c.heic\né\n"})
    assert run("third", "--overwrite")[1]["b.txt"] == "third b.JPG\né\n"
    assert run("fourth", "--sidecar", ".JPG", "--overwrite")[0] == 2


def test_a_terminal_gets_a_bar_and_a_pipe_still_gets_the_results():
    program = """if True:
        import time
        from keras_stylecap.cli import each_photo, printers
        inputs = each_photo.listed("abcd", False)
        each_photo.print_each(inputs, lambda _: time.sleep(0.2) or [], printers.print_jsonl)
    """
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    lines = subprocess.check_output(
        [sys.executable, "-c", program], stderr=terminal, env=environment
    ).splitlines()
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(terminal)
    os.close(screen)
    assert [json.loads(line)["file"] for line in lines] == list("abcd")
    assert "/4" in shown
    assert "0:00:0" in shown
