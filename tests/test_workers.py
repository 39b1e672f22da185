"""Working on several photos at once changes no result."""

import threading
import time

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_stylecap import Captioner, PhotoError
from keras_stylecap.core.workers import in_order
from keras_stylecap.tracing import HOT_CALLS, TracedWhenHot
from keras_stylecap.vision.photos import load_photo


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "2")


@given(st.lists(st.integers(-3, 3), max_size=20))
def test_results_and_errors_come_in_order(numbers):
    def work(number):
        time.sleep(abs(number) / 5000)
        return 1 / number

    for number, answer in zip(numbers, in_order(work, numbers), strict=True):
        if number:
            assert answer() == 1 / number
        else:
            with pytest.raises(ZeroDivisionError):
                answer()


def test_items_overlap_once_one_has_succeeded_and_few_are_in_hand():
    together, taken = threading.Barrier(2, timeout=30), []

    def work(number):
        if number in (3, 4):
            together.wait()
        return 1 // (number > 1), threading.current_thread()

    answers = in_order(work, (taken.append(x) or x for x in range(10**6)))
    _, _, first, second = (next(answers) for _ in range(4))
    assert first()[1] is threading.current_thread() is not second()[1]
    assert len(taken) < 12


def test_only_settings_that_keep_coming_are_traced():
    runs = []

    def scaled(factor, values):
        runs.append(tf.executing_eagerly())
        return factor * values

    function = TracedWhenHot(scaled)
    for factor in [*range(3, 40), *[2] * (HOT_CALLS + 5)]:
        assert function((factor,), tf.constant(7)) == 7 * factor
    assert runs == [True] * (37 + HOT_CALLS) + [False]


@pytest.fixture(scope="module")
def photos(temple):
    whole = load_photo(temple)
    return [whole.crop((30 * i, 10 * i, 200 + 60 * i, 400)) for i in range(7)]


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("senti_attend", {"style": ["neutral", "negative", "humorous"]}),
        pytest.param(
            "senti_attend",
            {"style": ["positive", "romantic"], "subject": "Hotel Aurora", "max_chars": 70},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "style_seqcvae_grounded",
            {"style": ["neutral", "positive"], "n": 2, "include": "tree"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_photo_has_one_result_alone_and_among_others(photos, preset, options):
    captioner = Captioner.from_preset(preset)
    alone = [captioner.generate(photo, seed=1, **options) for photo in photos[:3]]
    found = list(
        captioner.generate_iter([*photos, b"", *photos], seed=1, return_errors=True, **options)
    )
    assert isinstance(found.pop(len(photos)), PhotoError)
    assert found[:3] == alone
    assert found[: len(photos)] == found[len(photos) :]


def test_frames_that_share_one_buffer_are_each_captioned(photos):
    captioner, frames = Captioner.from_preset(), [np.array(x.resize((224, 224))) for x in photos]

    def video():
        buffer = frames[0].copy()
        for frame in frames:
            buffer[:] = frame
            yield buffer

    assert captioner.generate(video()) == captioner.generate(frames)
