import os
from pathlib import Path

import pytest
from fake_captions import add_photos, fake_command, json_lines  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

from keras_stylecap import DataError
from keras_stylecap.data.own_captions import read_own_captions
from keras_stylecap.data.sidecars import Sidecars

SIDECAR = ["d", "--sidecar", ".txt"]


def written():
    return {x.name: x.read_text("utf-8") for x in Path("d").glob("*.txt")}


def learned():
    records = read_own_captions(Path("d"), "neutral", ["neutral", "sad"])
    return [(x.text, x.style) for x in records if x.photo.stem == "a"]


@given(st.sets(st.from_regex(r"[aA](\.(jpg|JPG|png|txt)){1,3}", fullmatch=True), min_size=1))
def test_no_two_photos_share_a_sidecar(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    photos = [folder / x for x in {x.lower(): x for x in names}.values() if x[-3:] != "txt"]
    for photo in photos:
        photo.touch()
    sidecars = Sidecars(".txt")
    assert len({str(sidecars.of(photo)).lower() for photo in photos}) == len(photos)


def test_sidecars_hold_what_is_shown_and_are_kept_unless_asked(run):
    add_photos("d/a.jpg", "d/bad.png")
    run(*SIDECAR, "--prefix", "\u00e9\n", status=1)
    names = ("a.jpg.txt", "a.png.txt", "b.txt", "c.txt")
    first = {name: f"\u00e9 {name[0]} sits, neutral.\n" for name in names}
    assert written() == first
    assert "Sidecars kept: 4" in run(*SIDECAR, status=1).stderr
    assert (run.photos, written()) == (["bad.png"], first)
    run(*SIDECAR, "--overwrite", status=1)
    assert written()["b.txt"] == "b sits, neutral.\n"
    run("d", "--sidecar", ".JPG", "--overwrite", status=2)


def test_a_kept_sidecar_has_a_row_with_null_for_what_it_lacks(run):
    Path("d/a.txt").write_text("My dog, Rex.")
    kept, new, _ = (x["captions"][0] for x in json_lines(run(*SIDECAR, "--format=jsonl").stdout))
    assert kept == dict.fromkeys(new) | {"text": "my dog rex", "sentence": "My dog, Rex."}
    for name in ("text", "csv", "metadata", "coco"):
        assert "rex" in run(*SIDECAR, "--format", name).stdout.lower()


def test_a_file_written_during_the_run_stays(run):
    def write(name):
        for mine in {"a.png": ["d/a.txt", "d/c.txt"], "b.png": ["d/b.png.txt"]}[name]:
            Path(mine).write_text("mine")

    run.before = write
    assert run(*SIDECAR).stdout.count("(kept)  mine") == 3
    assert written() == dict.fromkeys(["a.txt", "b.png.txt", "c.txt"], "mine")


def test_an_empty_sidecar_is_filled_and_one_that_cannot_be_read_is_named(run):
    Path("d/a.txt").write_text("\ufeff \n", encoding="utf-8")
    Path("d/b.txt").write_bytes(b"caf\xe9")
    os.mkfifo("d/c.txt")
    errors = run(*SIDECAR, status=1).stderr
    assert "b.txt is not UTF-8" in errors
    assert "c.txt: it is not a file" in errors
    assert Path("d/a.txt").read_text() == "a sits, neutral.\n"
    assert Path("d/b.txt").read_bytes() == b"caf\xe9"


def test_a_new_photo_of_the_same_name_hides_no_correction(run, caplog):
    Path("d/a.txt").write_text("mine")
    add_photos("d/a.jpg")
    assert "'a.txt' could be of several photos" in run(*SIDECAR, status=1).stderr
    assert set(written()) == {"a.txt", "b.txt", "c.txt"}
    Path("d/a.txt").rename("d/a.png.txt")
    run(*SIDECAR)
    assert run.photos == ["a.jpg"]
    Path("d/a.txt").write_text("corrected")
    run(*SIDECAR)
    assert "both 'a.txt' and 'a.png.txt'" in caplog.text


def test_each_line_keeps_its_style_through_corrections(run):
    run(*SIDECAR, "--style", "neutral", "--style", "sad")
    neutral, sad = "a sits, neutral.", "a sits, sad."
    assert written()["a.txt"] == f"{neutral}\n{sad}\n"
    for lines, styles in [
        ([neutral, "Mine."], ["neutral", "sad"]),
        ([sad, neutral], ["sad", "neutral"]),
        ([sad], ["sad"]),
    ]:
        Path("d/a.txt").write_text("\n".join(lines))
        assert learned() == list(zip(lines, styles, strict=True))
    Path("d/a.txt").write_text(f"{sad}\nMine.")
    with pytest.raises(DataError, match=r"line 2: .* style is not known.*a.txt.styles"):
        learned()
    run(*SIDECAR, "--overwrite")
    assert not list(Path("d").glob("*.styles"))


def test_two_rows_cannot_share_a_sidecar(run):
    Path("t.csv").write_text("image,subject\nd/a.png,Mug\nd/a.png,Cup")
    errors = run("--table", "t.csv", "--sidecar", ".txt", status=1).stderr
    assert "line 3: d/a.png has one sidecar" in errors
    assert written() == {"a.txt": "Mug sits, neutral.\n"}


def test_with_an_output_file_a_missing_sidecar_is_written_and_a_changed_one_named(run, caplog):
    run("d", "--output", "out.csv")
    before = Path("out.csv").read_bytes()
    Path("d/a.txt").write_text("mine")
    run(*SIDECAR, "--output", "out.csv")
    assert (len(written()), Path("out.csv").read_bytes()) == (3, before)
    assert "differs from their row in 'out.csv': 1, such as 'd/a.png'" in caplog.text
