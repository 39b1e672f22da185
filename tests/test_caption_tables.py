"""`stylecap caption --table`, and the options that shape a caption."""

import json
from pathlib import Path

import pytest
from fake_captions import fake_command, json_lines  # noqa: F401

from keras_stylecap.cli import caption as command


def table(text, name="t.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return "--table", name


def test_a_row_replaces_the_subject_and_style_and_adds_words(run):
    rows = "SKU;Photo;Subject;Style;Include;Avoid\n007;d\\a.png;Salt & Pepper, 1.7L;Sad, Glad;"
    rows += "red ball, x|y;cat\n008;d/b.png;NA;;;\n"
    options = ["--subject", "Mug", "--style", "neutral", "--include", "sun", "--format", "jsonl"]
    first, second = json_lines(run(*table(rows), *options).stdout)
    keys = ("subject", "style", "include", "avoid")
    assert [[options[key] for key in keys] for _, options in run.calls] == [
        ["Salt & Pepper, 1.7L", ["sad", "glad"], ["sun", "red ball", "x|y"], ["cat"]],
        ["Mug", ["neutral"], ["sun"], None],
    ]
    assert (first["file"], first["SKU"], second["SKU"]) == ("d/a.png", "007", "008")


@pytest.mark.parametrize(
    "content",
    [
        "image,sku\na.png,01\nb.png,02",
        "Photos\n\nimage,sku\na.png,01\nb.png,02",
        "File,export.csv\nimage,sku\na.png,01\nb.png,02",
        "sku\tfile name\n01\ta.png\n02\tb.png",
        json.dumps([{"image": "a.png", "sku": "01"}, {"sku": "02", "file": "b.png"}]),
    ],
)
def test_paths_start_at_the_table(run, content):
    found = json_lines(run(*table(content, "d/t.csv"), "--format", "jsonl").stdout)
    assert [(x["file"], x["sku"]) for x in found] == [("d/a.png", "01"), ("d/b.png", "02")]


def test_a_folder_holds_the_tables_photos_and_adds_its_others(run):
    run("d", *table("image,subject\nb.png,Mug"))
    subjects = [(file, options.get("subject")) for file, options in run.calls]
    assert subjects == [("d/b.png", "Mug"), ("d/a.png", None), ("d/c.png", None)]


def test_a_bad_row_fails_alone(run):
    rows = ["image,style,sku", "d/a.png,wry,1", "d/z.png,,2", ",,3", 'd/b.png,"open,4']
    rows += ["d/b.png,,5,6", "d/c.png,,7"]
    result = run(*table("\n".join(rows)), "--format", "jsonl", status=1)
    *bad, good = json_lines(result.stdout)
    causes = ["Unknown style", "no file", "no image", "quotes", "more cells"]
    for line, (row, cause) in enumerate(zip(bad, causes, strict=True), start=2):
        assert row["error"].startswith(f"t.csv, line {line}: ")
        assert cause in row["error"]
        assert row["error"] in result.stderr
    assert (bad[0]["sku"], good["sku"], len(good["captions"])) == ("1", "7", 1)


def test_the_commands_own_mistake_ends_the_run(run):
    result = run(*table("image\nd/a.png\nd/b.png"), "--style", "wry", "--format=coco", status=2)
    assert (run.photos, result.stdout) == (["a.png"], "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("image,subjet\nd/a.png,x", "'subjet'"), ("image", "no photos"), ("d/a.png", "no header")],
)
def test_a_table_that_cannot_be_used_names_the_cause(run, content, cause):
    assert cause in run(*table(content), status=1).stderr


def test_a_column_with_one_of_our_names_is_kept_under_another(run):
    content = "image,error,captions,path,Style no\nd/a.png,x,y,z,5"
    [row] = json_lines(run(*table(content), "--format", "jsonl").stdout)
    assert list(row.values())[1:-1] == ["x", "y", "z", "5"]
    assert "error" not in row


def test_the_shape_is_passed_on_only_when_given(run):
    shape = {"subject": "Mug", "prefix": "", "suffix": "!", "hashtags": 0, "max_chars": 80}
    run("d/a.png", *(f"--{name.replace('_', '-')}={value}" for name, value in shape.items()))
    assert shape.items() <= run.calls[0][1].items()
    run("d/a.png")
    assert not set(shape) & set(run.calls[0][1])


def test_a_server_takes_a_subject_but_no_hashtags_or_length(run, monkeypatch):
    monkeypatch.setattr(command.Client, "generate", staticmethod(run.generate))
    server = ["d/a.png", "--server", "http://127.0.0.1:1"]
    assert "x Mug sits" in run(*server, "--subject=Mug", "--prefix=x ", "--suffix=y").stdout
    refusal = run(*server, "--hashtags=1", "--max-chars=50", status=2).stderr
    assert "--hashtags, --max-chars" in refusal
