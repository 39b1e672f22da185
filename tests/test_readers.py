import json
import pickle
from collections import Counter
from pathlib import Path

import pytest

from keras_stylecap import DataError, UsageError
from keras_stylecap.data.record import Record
from keras_stylecap.data.source import Source

COCO = {
    "images": [{"id": 7, "file_name": "x.jpg"}],
    "annotations": [{"image_id": 7, "caption": " A dog\r\nruns. "}],
}


def read(folder, content, **source):
    (folder / "captions").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Source.checked({"captions": "captions", "photos": "p", **source}).read(folder)


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_line_formats_as_people_save_them(tmp_path, bom, newline):
    (tmp_path / "split").write_bytes(f"{bom}a.jpg {newline}{newline}".encode())
    lines = ["a.jpg#0\tA caf\u00e9 .", "", "b.jpg#1\tA cat", "a.jpg \t two  dogs\t ", ""]
    records = read(
        tmp_path, bom + newline.join(lines), format="flickrstyle", style=" Romantic", only="split"
    )
    photo = tmp_path / "p/a.jpg"
    assert records == [Record("a.jpg", photo, t, "romantic") for t in ("A caf\u00e9 .", "two dogs")]


@pytest.mark.parametrize(
    "content",
    [
        'a.jpg#0\t" Stop " , it says\nb.jpg#0\ta cat',
        '"a.jpg#0"\t""" Stop "" , it says"\n"b.jpg#0"\t"a cat"',
        'image,caption\na.jpg,""" Stop "" , it says"\nb.jpg,a cat',
        'image_name| comment_number| comment\na.jpg| 0| " Stop " , it says\nb.jpg| 0| a cat',
        'source\tfile\ttext\nx\ta.jpg\t" Stop " , it says\ny\tb.jpg\ta cat',
    ],
)
def test_flickrs_layouts_give_the_same_captions(tmp_path, content):
    found = [(x.image_id, x.text) for x in read(tmp_path, content, format="flickr8k")]
    assert found == [("a.jpg", '" Stop " , it says'), ("b.jpg", "a cat")]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_flickrstyle_as_published_has_its_names_in_a_pickle(tmp_path, protocol):
    (tmp_path / "train.p").write_bytes(pickle.dumps(["a.jpg", "b.jpg"], protocol))
    source = {"format": "flickrstyle", "style": "humorous"}
    records = read(tmp_path, "a dog .\r\na cat .\r\n", **source)
    assert [(x.photo.name, x.text) for x in records] == [("a.jpg", "a dog ."), ("b.jpg", "a cat .")]
    with pytest.raises(DataError, match=r"1 captions, and .*train.p 2 names"):
        read(tmp_path, "a dog .", **source)


def test_nothing_in_that_pickle_runs(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "made",)

    (tmp_path / "train.p").write_bytes(pickle.dumps([MakesAFile()]))
    with pytest.raises(DataError, match="not FlickrStyle's list"):
        read(tmp_path, "a dog .", format="flickr8k")
    assert not (tmp_path / "made").exists()


def test_coco_needs_only_images_and_annotations(tmp_path):
    records = read(tmp_path, "\ufeff" + json.dumps(COCO), format="coco")
    assert records == [Record(7, tmp_path / "p/x.jpg", "A dog runs.", "neutral")]


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        ("a.jpg\tfine\nb.jpg,comma", "flickr8k", "Line 2"),
        ("a.jpg\tcaf\u00e9".encode("cp1252"), "flickr8k", "not UTF-8"),
        ("a.jpg\t0\ta dog", "flickr8k", "Line 1 .* more than a file name and a caption"),
        ("a.jpg#0\ta dog\nb.jpg#0\ta cat\tchecked", "flickr8k", "Line 2 .* more than"),
        ("a dog\ta.jpg#0", "flickr8k", "Line 1 .* not a file name"),
        ("a dog runs .", "flickr8k", "train.p"),
        pytest.param("[" * 100_000, "coco", "nested more than 100 deep", id="deep"),
        (json.dumps(COCO | {"images": [{"id": 7}]}), "coco", "no `file_name` for image 7"),
        ("", "flickr8k", "no captions"),
        ("{", "coco", "not valid JSON"),
        (json.dumps(COCO | {"images": []}), "coco", "image 7"),
        (json.dumps(COCO | {"annotations": [{"image_id": 7}]}), "coco", "annotations.0.caption"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, format, message):
    with pytest.raises(DataError, match=message) as caught:
        read(tmp_path, content, format=format)
    assert str(tmp_path / "captions") in str(caught.value)


@pytest.mark.parametrize(("format", "key"), [("senticap", "split"), ("flickrstyle", "style")])
def test_a_source_that_would_be_misread_is_refused(tmp_path, format, key):
    with pytest.raises(UsageError, match=key):
        read(tmp_path, "", format=format)


def test_senticap_has_its_published_counts(data):
    source = Source(
        format="senticap",
        captions="senticap/senticap_dataset.json",
        photos="coco/images",
        split="test",
    )
    records = source.read(data)
    assert Counter(record.style for record in records) == {"positive": 2019, "negative": 1509}
    assert len({record.image_id for record in records}) == 743  # 878 entries, 135 of them repeats.
    assert not any("\r" in record.text for record in records)
    assert any(record.photo.exists() for record in records)


def test_flickr8k_test_has_five_captions_of_a_thousand_photos(data):
    source = Source(
        format="flickr8k",
        captions="flickr8k/Flickr8k.token.txt",
        photos="flickr8k/images",
        only="flickr8k/Flickr_8k.testImages.txt",
    )
    counts = Counter(record.photo for record in source.read(data))
    assert Counter(counts.values()) == {5: 1000}
    assert all(photo.exists() for photo in counts)


def test_cocos_own_layout(data):
    path = Path("coco/official_layout/captions_val2017.json")
    expected = [note["image_id"] for note in json.loads((data / path).read_bytes())["annotations"]]
    records = Source(format="coco", captions=path).read(data)
    assert [int(record.photo.stem) for record in records] == expected
