"""Whatever a file holds, its reader gives a result or one of our errors.

For a longer fuzz, set STYLECAP_FUZZ to the number of examples.
"""

import json
import os
import pickle
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_stylecap import DataError, UsageError
from keras_stylecap.data.flickr_style import read_names
from keras_stylecap.data.formats.choice import choose_format
from keras_stylecap.data.output_file import OutputFile
from keras_stylecap.data.own_captions import read_own_captions
from keras_stylecap.data.photo_tasks import PhotoResult, list_tasks
from keras_stylecap.data.sidecars import SidecarLine
from keras_stylecap.evaluation.caption_file import CaptionFile, read_together
from keras_stylecap.evaluation.matching import match
from keras_stylecap.evaluation.results import read_results
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.tokens import tokenize

fuzz = settings(max_examples=int(os.environ.get("STYLECAP_FUZZ", 60)))

CAPTION = {"text": "a dog", "sentence": "A dog.", "style": "sad", "raw": "a dog", "sentiment": 1}
SAMPLES = [
    'image,caption,style,subject,include,sku\na.jpg,"a dog, wet",sad,Rex,dog,01\na.jpg,a pup,,,,\n',
    "file,style,caption,confidence,finished,retrieved,error\r\na.jpg,sad,A dog.,1,TRUE,FALSE,\r\n",
    "a.jpg#0\ta dog\na.jpg#1\ta pup\n",
    "a.jpg\n  sad  A dog.\n",
    json.dumps({"file": "a.jpg", "captions": [CAPTION], "avoid": ["x"]}) + "\n",
    json.dumps([{"image_id": 1, "caption": "a dog", "style": "sad", "score": 0, "file": "a.jpg"}]),
    json.dumps({"images": [{"id": 1}], "annotations": [{"image_id": 1, "caption": "a dog"}]}),
    json.dumps({"images": [{"filename": "1.jpg", "split": "val", "sentences": [CAPTION]}]}),
]
PIECES = [*"\"',;\t|\n\r\0[]{}:~/\\.#-=1 \u00e9\ufeff", "\\ud800", "\\u0000", "null", "image", "NA"]
VALUES = st.sampled_from([None, 1, 1.5, True, "", ".", "\0", "\ud800", "~x", [], {}, [[]], [{}]])


@st.composite
def damaged_text(draw):
    text = draw(st.sampled_from(SAMPLES))
    edits = st.tuples(st.integers(0, len(text)), st.integers(0, 8), st.sampled_from(["", *PIECES]))
    for start, length, piece in draw(st.lists(edits, max_size=3)):
        text = text[:start] + piece + text[start + length :]
    return text


@st.composite
def damaged_json(draw):
    def damage(value):
        if draw(st.integers(0, 9)) == 9:
            return draw(VALUES)
        if isinstance(value, dict):
            return {key: damage(x) for key, x in value.items()}
        return [damage(x) for x in value] if isinstance(value, list) else value

    return json.dumps(damage(json.loads(draw(st.sampled_from(SAMPLES[4:])))))


FILES = (damaged_text() | damaged_json()).map(str.encode) | st.binary(max_size=20)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "a.jpg").touch()
    (folder / "sound").write_text(SAMPLES[5])
    return folder / "file"


@fuzz
@given(FILES)
def test_tables(file, content):
    file.write_bytes(content)
    with suppress(DataError):
        records = read_own_captions(file, "neutral", ["sad"])
        assert all(record.photo.is_file() and tokenize(record.text) for record in records)
    with suppress(DataError):
        tasks = list_tasks([], tables=[file])
        assert all(task.error or os.path.isfile(task.file) for task in tasks)
        for name in ("text", "jsonl", "coco", "csv"):
            format = choose_format(name, tasks, file)
            results = [PhotoResult(x, [SidecarLine("A dog.")]) for x in tasks if not x.error]
            rows = [row for result in results for row in format.rows(result)]
            read = format.loads(format.dumps(rows).encode().decode("utf-8-sig"))
            assert set(map(format.key, read)) == set(map(format.key, rows))


@fuzz
@given(FILES)
def test_caption_files(file, content):
    file.write_bytes(content)
    sound = file.with_name("sound")
    for results, references in [(file, [sound]), (sound, [file]), (sound, [sound, file])]:
        with suppress(DataError):
            records = read_together([CaptionFile(path) for path in references], None, None)
            matched, _ = match(read_results(results), records, None, None)
            assert all(x.captions and all(x.references) for x in matched.values())


@fuzz
@given(FILES, st.sampled_from(["text", "jsonl", "coco", "csv", "metadata"]))
def test_files_to_resume(file, content, name):
    file.write_bytes(content)
    tasks = list_tasks([str(file.with_name("a.jpg")), str(file.with_name("b.jpg"))])
    format = choose_format(name, tasks, file)
    try:
        with OutputFile(file, format, tasks) as output:
            output.add(PhotoResult(tasks[1], [SidecarLine("A cat.")]))
    except UsageError:
        assert file.read_bytes() == content
    else:
        assert tasks[1] not in OutputFile(file, format, tasks).left


@fuzz
@given(st.integers(0, 5), st.integers(0, 40), st.binary(max_size=9))
def test_lists_of_names(file, protocol, start, noise):
    content = pickle.dumps(["a.jpg", "b.jpg"], protocol)
    file.write_bytes(content[:start] + noise + content[start + len(noise) :])
    with suppress(DataError):
        assert all(isinstance(name, str) for name in read_names(file))


@fuzz
@given(
    st.lists(st.sampled_from([*PIECES, *"a$*<", "dog", "<child>"]) | st.characters(), max_size=5)
)
def test_ban_lists(pieces):
    with suppress(UsageError):
        banned = BanList.parse(["".join(pieces)])
        words = [*banned.anywhere, *banned.of_people, *banned.near_children]
        assert [tokenize(word) for word in words] == [[word] for word in words[:1]]
