"""Tables and folders as people save them."""

import csv
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_stylecap import DataError
from keras_stylecap.data.own_captions import read_own_captions
from keras_stylecap.data.table_rows import read_rows
from keras_stylecap.text.shared_parts import warn_of_shared_parts

EXPECTED = [
    ("a.jpg", "a dog, running; fast", "film noir"),
    ("sub/é.jpg", "a café", "film noir"),
    ("a.jpg", "a dog", "neutral"),
]
CLEAN = 'image,caption,style\na.jpg,"a dog, running; fast",film noir\n'
CLEAN += "sub/é.jpg,a café,film noir\na.jpg,a dog,\n"


def with_delimiter(mark):
    return CLEAN.replace(",", mark).replace(f"dog{mark} ", "dog, ")


FORMS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": with_delimiter(";"),
    "tabs": with_delimiter("\t"),
    "a space after each comma": with_delimiter(", "),
    "headers": CLEAN.replace("image,caption,style", " File Name ,CAPTION,Style "),
    "styles": CLEAN.replace("film noir", " \uff26ilm  NOIR", 1),
    "empty rows and columns": "\n" + CLEAN.replace("\n", ",,\n,,\n\n"),
    "a title": 'sep=;\n"My" photos, 2026;;\n\n' + with_delimiter(";"),
    "a quoted line break": CLEAN.replace("dog, ", "dog,\r\n"),
    "backslashes": CLEAN.replace("sub/", ".\\sub\\"),
    "accents apart": CLEAN.replace("é.jpg", unicodedata.normalize("NFD", "é.jpg")),
    "other columns": "".join(f"text,{line}\n" for line in CLEAN.splitlines()),
    "pipes": with_delimiter("|"),
    "sorted with its header": "".join(CLEAN.splitlines(True)[i] for i in (1, 2, 0, 3)),
    "two files joined": CLEAN.replace("\nsub", "\n\ufeffimage,caption,style\nsub"),
    "a mark for no value": CLEAN.replace("a dog,\n", "a dog,NA\n"),
    "a JSON list": json.dumps(
        [{"file": image, "text": text, "tone": style} for image, text, style in EXPECTED], indent=1
    ),
    "JSON Lines": "\r\n\n".join(
        json.dumps({"Image": image, "caption": text, "style": None if i == 2 else style, "id": i})
        for i, (image, text, style) in enumerate(EXPECTED)
    ),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.jpg", "sub/é.jpg"):
        (tmp_path / name).touch()
    return tmp_path


def read(folder, content=None, name="table.csv"):
    if content is not None:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    records = read_own_captions(folder if content is None else folder / name, "neutral", ["sad"])
    return [(str(r.photo.relative_to(folder)), " ".join(r.text.split()), r.style) for r in records]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_captions(folder, form):
    assert read(folder, FORMS[form]) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "image,caption,caption 2,Caption_3\na.jpg,a dog,,a pup",
        "image,text1,text2\na.jpg,a dog,a pup",
        '{"image": "a.jpg", "captions": ["a dog", "a pup"]}',
        '{"file":"a.jpg", "text": "a dog", "captions": [{"sentence": "x"}, {"sentence": "a pup"}]}',
        '{"image": "a.jpg", "captions": {"neutral": ["a dog", "a pup"]}}',
        '{"file": "a.jpg", "captions": [{"text": "a dog"}, {"text": "x", "sentence": "a pup"}]}\n'
        '{"file": "bad.jpg", "error": "cut off"}',
    ],
)
def test_a_row_may_have_several_captions(folder, content):
    assert read(folder, content) == [("a.jpg", x, "neutral") for x in ("a dog", "a pup")]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (
            "image,caption,notes\na.jpg,a dog, running\na.jpg,a dog,ok",
            "line 2: the text after ', '",
        ),
        ("image,caption,style\na.jpg,a dog, sad", "line 2: the text after ', '"),
        ("image,caption,mood\na.jpg,a dog,wry", "'mood': not read"),
        ("by,me\nimage,caption\na.jpg,a dog", "line 1: passed over"),
        ("image,caption\na.jpg,ohwx a dog\na.jpg,OHWX, \n", "starts with 'ohwx'"),
    ],
)
def test_what_may_be_misread_gets_a_warning(folder, content, warning, caplog):
    read(folder, content)
    assert warning in caplog.text


@pytest.mark.parametrize("form", ["clean", "a space after each comma", "a JSON list"])
def test_a_sound_table_gets_no_warning(folder, form, caplog):
    read(folder, FORMS[form])
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("texts", "warning"),
    [
        (["ohwx, A dog.", "ohwx, A cat."], "'ohwx a'"),
        (["A dog. #dog", "A cat. #cat #pet", "An owl."], "2 of 3 captions have hashtags"),
        (["A dog.", "A cat."], None),
        (["There is a dog, our #1.", "There is a cat, our #2."], None),
        (["ohwx, A dog."] * 2, None),
    ],
)
def test_a_shared_prefix_and_hashtags_get_a_warning(texts, warning, caplog):
    warn_of_shared_parts(texts)
    assert warning in caplog.text if warning else caplog.text == ""


@given(st.lists(st.text('ab ,;\t"\né', min_size=1), min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_comes_back(tmp_path_factory, captions, delimiter):
    table = tmp_path_factory.getbasetemp() / "written.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = [("image", "caption"), *(("a.jpg", text) for text in captions)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert [row.caption for row in read_rows(table)] == [text.strip() for text in captions]


def test_every_bad_row_is_named_by_its_line(folder):
    rows = ["title", "image,caption,style", 'a.jpg,"two\nlines",sad', "b.jpg,a cat", ",a cat"]
    rows += ["a.jpg,...", "a.jpg,a dog, running", "a.jpg,a,b,c", 'a.jpg,"open', "a.jpg,a dog"]
    with pytest.raises(DataError) as error:
        read(folder, "\n".join(rows))
    causes = ["b.jpg", "no image", "no caption", "'running'", "more cells", "quotes do not pair"]
    lines = str(error.value).splitlines()[1:]
    for number, (line, cause) in enumerate(zip(lines, causes, strict=True), start=5):
        assert line.startswith(f"  line {number}: ")
        assert cause in line


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "no header"),
        ("a.jpg,a dog", "t.csv", "no header"),
        ("image,caption", "t.csv", "no captions"),
        ("file,photo,caption", "t.csv", "line 1: each of 'file' and 'photo' could be the image"),
        (CLEAN.encode("cp1252"), "t.csv", "Save it as UTF-8"),
        ("image,caption,sytle", "t.csv", "line 1: is 'sytle' the column style"),
        (
            'image,caption\na.jpg,"a dog\na.jpg,of 5"',
            "t.csv",
            "line 2: its quote closes only on line 3",
        ),
        ("image,caption\na.jpg,\"['a', 'b']\"", "t.csv", "line 2: its caption is a list"),
        ("image,caption\na.jpg,#N/A", "t.csv", "line 2: it has no caption"),
        ("image,caption\na.jpg,\x1b[31ma dog", "t.csv", r"line 2: .* character '\\x1b'"),
        pytest.param("image,caption\na.jpg," + "x" * 131_073, "t.csv", "131,072", id="long"),
        pytest.param(json.dumps({"image": "x" * 131_073}), "t.jsonl", "131,072", id="long JSON"),
        pytest.param('{"x":' + "[" * 100 + "]" * 100 + "}", "t.jsonl", "100 deep", id="deep"),
        pytest.param('{"x":' + "[" * 100_000, "t.jsonl", "100 deep", id="deeper"),
        pytest.param("image,caption\n" + 'a","b\n' * 2000, "t.csv", "so many quotes", id="open"),
        (b"PK", "t.xlsx", "Save it as CSV"),
        ('{"image": 1}\n{\n[]', "t.jsonl", "1: its image is not a.*\n.*2: .*JSON.*\n.*3: .*object"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(folder, content, name, cause):
    with pytest.raises(DataError, match=cause):
        read(folder, content, name)


def test_a_folder_has_a_caption_on_each_line_beside_a_photo(folder, caplog):
    (folder / "a.txt").write_bytes("\ufeffa dog\r\n\r\na puppy".encode())
    assert read(folder) == [("a.jpg", "a dog", "neutral"), ("a.jpg", "a puppy", "neutral")]
    assert "é.jpg" in caplog.text
    (folder / "a.png").touch()
    with pytest.raises(DataError, match=r"several photos; name it 'a.png.txt'"):
        read(folder)


def test_a_correction_under_the_other_name_is_not_passed_over(folder):
    (folder / "a.jpg.txt").write_text("a dog")
    (folder / "a.txt").write_text("a cat")
    with pytest.raises(DataError, match=r"both 'a.txt' and 'a.jpg.txt'"):
        read(folder)
