"""The formats of `stylecap caption`, and `--output`."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from fake_captions import add_photos, fake_command, interrupt_at, json_lines  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

from keras_stylecap.data.csv_cells import guarded, unguarded
from keras_stylecap.data.own_captions import read_own_captions

FILES = ["out.txt", "out.jsonl", "out.json", "out.csv", "metadata.jsonl"]


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_text_cannot_steer_the_terminal_and_marks_an_unfinished_caption(run):
    add_photos("\x1b[2J\n\u00e9\udcff.png")
    cook = "\U0001f9d1\u200d\U0001f373"
    shown = run("\x1b[2J\n\u00e9\udcff.png", "--subject", f"{cook}\a", "--max-words", "2").stdout
    name = "\\x1b[2J\\n\u00e9\\udcff.png"
    assert shown == f"{name}\n  neutral  {cook}\\x07 sits, neutral. [unfinished]\n"


@pytest.mark.parametrize("charset", ["ascii", "cp1252"])
def test_a_console_that_is_not_utf8_gets_escapes_and_csv_stays_utf8(run, charset):
    add_photos("d/b\u732b.png")
    assert "d/b\\u732b.png\n" in run("d", charset=charset).stdout
    rows = csv_rows(run("d", "--format", "csv", charset=charset).stdout_bytes)
    assert rows[2]["file"] == "d/b\u732b.png"


def test_a_terminal_gets_a_bar_and_a_pipe_still_gets_the_results():
    program = """if True:
        import time
        from keras_stylecap.cli import each_photo, printers
        tasks = [each_photo.PhotoTask(name) for name in "abcd"]
        each_photo.run_each(tasks, lambda _: time.sleep(0.2) or [], printers.print_regions)
    """
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    lines = subprocess.check_output(
        [sys.executable, "-c", program],
        stderr=terminal,
        env=environment,
        cwd=Path(__file__).parents[1],
    ).splitlines()
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(terminal)
    os.close(screen)
    assert [json.loads(line)["file"] for line in lines] == list("abcd")
    assert "/4" in shown
    assert "0:00:0" in shown


def test_coco_ids_are_cocos_or_the_name_and_no_two_photos_share_one(run):
    names = ["d/000000000139.jpg", "COCO_val2014_000000000042.jpg", "d/b.png", "d/a.png", "e/a.png"]
    add_photos(*names)
    rows = json.loads(run(*names, "bad.jpg", "--format", "coco", status=1).stdout)
    assert [row["image_id"] for row in rows] == [139, 42, "b.png", "d/a.png", "e/a.png"]
    assert {row["caption"] for row in rows} == {"a thing sits"}


@pytest.mark.parametrize(("photo", "done"), [("a.png", 0), ("c.png", 2)])
def test_ctrl_c_leaves_a_valid_list_of_the_finished_photos(run, photo, done):
    run.before = interrupt_at(photo)
    result = run("d", "--format", "coco", status=130)
    assert len(json.loads(result.stdout)) == done
    assert f"partial: {done} of 3" in result.stderr


def test_csv_is_for_excel_and_can_be_read_back(run):
    add_photos("=1+1.png")
    rows = ["image,sku,@note,subject,style", '=1+1.png,007,+1;=2,"-Caf\u00e9, ""A""",sad']
    Path("t.csv").write_text("\n".join([*rows, "d/a.png,-5,,,", "bad.png,9,,,"]), encoding="utf-8")
    content = run("--table", "t.csv", "--format", "csv", status=1).stdout_bytes
    assert content.startswith(b"\xef\xbb\xbffile,sku,'@note,subject,style,caption,confidence,")
    assert content.count(b"\r\n") == 4
    first, second, failed = csv_rows(content)
    assert list(first.values())[:4] == ["'=1+1.png", "007", "'+1;'=2", '\'-Caf\u00e9, "A"']
    assert (second["sku"], second["finished"], failed["caption"]) == ("-5", "TRUE", "")

    Path("out.csv").write_bytes(content)
    records = read_own_captions(Path("out.csv"), "neutral", ["sad"])
    assert [(x.photo.name, x.text, x.style) for x in records] == [
        ("=1+1.png", '-Caf\u00e9, "A" sits, sad.', "sad"),
        ("a.png", "a sits, neutral.", "neutral"),
    ]
    again = csv_rows(run("--table", "out.csv", "--format", "csv", status=1).stdout_bytes)
    assert first.items() <= again[0].items()


@given(st.text("=+-@'; \t\ra1", max_size=8))
def test_a_guard_stops_every_formula_and_can_be_undone(cell):
    safe = guarded(cell)
    assert unguarded(safe) == cell
    assert not safe.lstrip().startswith(tuple("=+-@")) or float(safe) <= 0


def test_metadata_loads_as_an_image_folder(run, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    add_photos("d/sub/caf\u00e9.png", "d/bad.png", "d/z\udcff.png")
    rows = (
        "image,sku,scan_file_name,style\na.png,007,x,sad\nsub/caf\u00e9.png,8,,\na.png,007,x,glad"
    )
    Path("d/t.csv").write_text(rows, encoding="utf-8")
    arguments = [tmp_path / "d", "--table", "d/t.csv", "--format", "metadata"]
    printed = run(*arguments, status=1).stdout
    run(*arguments, "--output", "d/metadata.jsonl", status=1)
    assert Path("d/metadata.jsonl").read_text() == printed
    Path("d/z\udcff.png").unlink()
    found = datasets.load_dataset("imagefolder", data_dir="d", split="train", cache_dir="cache")
    assert [(x["text"], x["sku"], x["image"].size, len(x["captions"])) for x in found] == [
        ("a sits, sad.", "007", (4, 4), 2),
        ("caf\u00e9 sits, neutral.", "8", (4, 4), 1),
        ("b sits, neutral.", "", (4, 4), 1),
        ("c sits, neutral.", "", (4, 4), 1),
    ]
    assert len(read_own_captions(Path("d/metadata.jsonl"), "neutral", ["sad", "glad"])) == 5
    assert "outside" in run("d", "--output", "e/metadata.jsonl", status=2).stderr


@pytest.mark.parametrize("name", FILES)
def test_a_resumed_file_is_that_of_a_whole_run(run, name):
    Path("t.csv").write_text("image,sku\nd/a.png,01\nd/b.png,=2\nd/c.png,03")
    arguments = ["--table", "t.csv", "--style", "sad", "--style", "glad", "--output", name]
    assert run(*arguments).stdout == ""
    whole = Path(name).read_bytes()
    Path(name).unlink()
    Path("d/a.png").rename("away.png")
    run.before = interrupt_at("c.png")
    run(*arguments, status=130)
    Path("away.png").rename("d/a.png")
    run.before = lambda _: None
    run(*arguments)
    assert (run.photos, Path(name).read_bytes()) == (["a.png", "c.png"], whole)
    run(*arguments)
    assert (run.photos, Path(name).read_bytes()) == ([], whole)


@pytest.mark.parametrize("name", FILES)
def test_corrections_and_other_photos_stay_and_a_new_style_is_added(run, name):
    run("d", "--output", name)
    Path(name).write_bytes(Path(name).read_bytes().replace(b"sits", b"naps"))
    run("d/b.png", "--style", "neutral", "--style", "sad", "--output", name)
    text = Path(name).read_text("utf-8")
    assert (text.count("sits"), text.count("naps") in (3, 6)) == (1 + (name == "out.jsonl"), True)
    run("d/b.png", "--output", name, "--overwrite")
    assert "naps" not in Path(name).read_text("utf-8")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_last_row_that_was_cut_is_done_again(run, name):
    run("d", "--output", name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[:-22])
    run("d", "--output", name)
    assert (run.photos, Path(name).read_bytes()) == (["c.png"], whole)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "content",
    [b"my notes", b"\x89PNG", b"file,caption\na,b\n", b'{"file_name": "a", "text": "b"}\n', b"[1]"],
)
def test_another_file_is_never_replaced(run, name, content):
    Path(name).write_bytes(content)
    assert "left alone" in run("d", "--output", name, "--overwrite", status=2).stderr
    assert Path(name).read_bytes() == content


def test_nor_is_the_table_or_a_file_that_changes_during_the_run(run):
    run("d", "--output", "out.csv")
    run("--table", "out.csv", "--output", "./out.csv", "--overwrite", status=2)
    run.before = lambda name: name == "b.png" and Path("new.csv").write_text("mine")
    assert "Something else changed" in run("d", "--output", "new.csv", status=1).stderr
    assert Path("new.csv").read_text() == "mine"


def test_paths_start_at_the_file_so_it_resumes_and_is_read_from_anywhere(run, monkeypatch):
    run("d", "--output", "results/out.jsonl")
    assert json_lines(Path("results/out.jsonl").read_text())[0]["file"] == "../d/a.png"
    assert len(read_own_captions(Path("results/out.jsonl"), "neutral", [])) == 3
    monkeypatch.chdir("d")
    run(".", "--output", "../results/out.jsonl")
    assert run.photos == []
