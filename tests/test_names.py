"""A caller's own names, and the shape of a caption, with the default preset on real photos."""

import json
import multiprocessing
import pickle
import re
import subprocess
import sys
from io import BytesIO
from itertools import count, islice

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from keras_stylecap import Caption, Captioner, PhotoError, StylecapError, UsageError
from keras_stylecap.text.shape import Shape
from keras_stylecap.vision.photos import load_photo


@pytest.fixture(scope="module")
def captioner():
    return Captioner.from_preset()


@pytest.fixture(scope="module")
def written(captioner, data):
    """The sentences of a photo of a bear, which is encoded once."""
    caption = captioner._for()
    features = caption.features(caption.read(data / "photos/000000000285.jpg", ""))
    return lambda style=None, **x: [
        y.sentence for y in captioner._for(style=style, **x)(features, "")
    ]


@pytest.mark.parametrize(
    ("name", "article"),
    [
        ("Salt & Pepper 1.7L Bear", True),
        ("Dead Sea Béar™ \N{BEAR FACE} \\1 <name1>", True),
        ("Bruno", False),
        ("my old friend", False),
    ],
)
def test_a_subject_takes_the_place_of_the_photos_in_every_style(captioner, written, name, article):
    for sentence in written(captioner.styles, subject=name):
        before, after = sentence.split(name)
        assert bool(re.search(r"\b(the|this) (\w+ )*$", before, re.IGNORECASE)) == article, sentence
        assert not re.search(r"\b[Aa]n? $", before), sentence
        assert re.fullmatch(r".*[.?!]", after)
    assert "bear" not in written(subject=name)[0].replace(name, "")


def test_a_verb_agrees_with_the_name(captioner, written, data):
    bear = np.asarray(Image.open(data / "photos/000000000285.jpg"))
    two = captioner.generate(np.hstack([bear, bear[:, ::-1]]), subject="Bruno and Bella", n=8)
    one, several = (" ".join(written(subject=x, n=8)) for x in ("Bruno", "Bruno and Bella"))
    several += " ".join(x.sentence for x in two)
    singular, plural = r"(is|\w{3,}s)", "(are|sit|stand|lie|look)"
    assert re.search(rf"Bruno {singular} ", one)
    assert re.search(rf"Bella {plural} ", several)
    assert not re.search(rf"Bruno {plural} |Bella {singular} ", one + several)


def test_any_word_or_name_can_be_included(captioner, written, caplog):
    for name in ("H&M", "Dead Sea Salt", "unputdownable", "AC/DC"):
        for sentence in written(["neutral", "humorous"], include=name):
            assert name in sentence or sentence.startswith(name.capitalize())
            assert not re.search(r"\b[Aa] (H&M|unput|AC)|\b[Aa]n Dead", sentence)
    [both] = written(subject="Salt Bear", include=["salt", "handcarved", "grass"])
    assert ("handcarved Salt Bear" in both, "grass" in both, both.lower().count("salt")) == (
        1,
        1,
        1,
    )
    assert re.search(r"\b(puppy|pupp)\b", written(include="puppy|pupp")[0])
    assert "Near words: puppy" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "dead"}, "ban list"),
        ({"subject": "Sea Salt", "avoid": "salt"}, "to be avoided"),
        ({"include": "Dead Sea Salt", "avoid": "salt"}, "to be avoided"),
        ({"subject": "x" * 501}, "limit is 500"),
        ({"subject": "a\x00b"}, "not text"),
        ({"subject": "Rex", "temperature": 1}, "subject goes with method beam"),
        ({"prefix": "a long prefix", "max_chars": 20}, "max_chars is 20"),
        ({"hashtags": -1}, "hashtags"),
    ],
)
def test_what_cannot_work_is_refused_before_any_photo(captioner, options, message):
    with pytest.raises(UsageError, match=message):
        captioner.generate([], **options)


def test_max_chars_gives_a_whole_shorter_sentence(captioner, written):
    [free], shape = written(), {"prefix": "ohwx,", "hashtags": 3}
    limit = len("ohwx, ") + len(free) - 3
    [short] = written(max_chars=limit, **shape)
    assert len(short) <= limit
    assert re.fullmatch(r"ohwx, A .*bear.*\.( #\w+)*", short)
    assert all(
        len(x) <= 60 for x in written(captioner.styles, max_chars=60, subject="Big Ben Bear")
    )
    assert re.fullmatch(rf"ohwx, {free}( #\w*(bear|animal)){{1,3}}", written(**shape)[0])
    assert "bear" not in written(hashtags=3, avoid="bear")[0].partition("#")[2]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"prefix": "ohwx, ", "suffix": " Buy now "}, "ohwx, A dog runs. Buy now #a #b"),
        ({"suffix": ", by Ann", "plain": True}, "a dog runs, by Ann #a #b"),
        ({"suffix": "!", "max_chars": 15}, "A dog runs! #a"),
    ],
)
def test_what_goes_around_a_sentence(options, shown):
    caption = Shape.of(hashtags=2, **options)(Caption("a dog runs", "", 0, "A dog runs."), "abc")
    assert (caption.text, json.loads(json.dumps(caption.to_dict()))["sentence"]) == (
        "a dog runs",
        shown,
    )


def test_photos_come_as_python_users_have_them(captioner, temple):
    pixels = np.asarray(load_photo(temple))
    [expected] = captioner.generate(temple)
    with temple.open("rb") as file:
        for one in (file, BytesIO(temple.read_bytes()), tf.constant(pixels)):
            assert captioner.generate(one) == [expected]
    for several in (pixels[None], tf.constant(pixels[None]), temple.parent.glob("china.*")):
        assert captioner.generate(several) == [[expected]]


def test_generate_iter_reads_a_photo_only_in_its_turn(captioner, temple):
    turns = count()
    endless = (b"no photo" if turn == 1 else temple for turn in turns)
    good, bad = islice(captioner.generate_iter(endless, return_errors=True), 2)
    assert (good[0].style, "photos[1]" in str(bad), next(turns)) == ("neutral", True, 2)
    with pytest.raises(PhotoError):
        next(captioner.generate_iter([b"no photo"]))
    with pytest.raises(UsageError, match="wry"):
        captioner.generate_iter(endless, "wry")


def test_a_table_is_captioned_from_python_and_resumed(captioner, temple, tmp_path):
    (tmp_path / "in.csv").write_text(f"sku,image,subject\n007,{temple},Sun Tower\n8,none.jpg,\n")
    good, bad = captioner.generate_table(tmp_path / "in.csv", output=tmp_path / "out.csv")
    assert (good.task.cells["sku"], "none.jpg" in bad.error) == ("007", True)
    assert good.found[0].sentence in (tmp_path / "out.csv").read_text()
    [again] = captioner.generate_table(tmp_path / "in.csv", output=tmp_path / "out.csv")
    assert again.error == bad.error


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_captioner_pickles_and_says_why_a_fork_cannot_use_it(captioner, temple):
    copy = pickle.loads(pickle.dumps(captioner))
    assert copy.generate(temple, "humorous") == captioner.generate(temple, "humorous")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for work, argument in ((copy.generate, temple), (Captioner.from_preset, "senti_attend")):
            with pytest.raises(StylecapError, match="spawn"):
                pool.apply_async(work, (argument,)).get(timeout=60)


@pytest.mark.slow
def test_importing_and_captioning_print_nothing(temple):
    program = (
        "import os, sys; del os.environ['TF_CPP_MIN_LOG_LEVEL']\n"
        "from keras_stylecap import Captioner\n"
        "Captioner.from_preset().generate(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", program, temple], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")
