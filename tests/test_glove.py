import tracemalloc

import numpy as np
import pytest

from keras_stylecap import DataError
from keras_stylecap.text.attribute_vectors import _read_glove


@pytest.mark.parametrize("first", ["", "5 2\r\n", "\ufeff. . . 0 0\n"])
def test_a_word_with_spaces_is_another_word(tmp_path, first):
    lines = "wet 1 -2.5e-1\nwet paint 3 4\nwet 1 2 3\nwet\xa0dog 5 6\nred name@domain.com 7 8\n"
    (tmp_path / "glove.txt").write_text(first + lines, "utf-8")
    found = _read_glove(tmp_path / "glove.txt", {"wet", "red"})
    np.testing.assert_equal(found, {"wet": [1, -0.25]})


@pytest.mark.parametrize("last", ["red 1", "red 1 x", "red"])
def test_a_bad_line_is_named(tmp_path, last):
    (tmp_path / "glove.txt").write_text(f"wet 1 2\n\n{last}")
    with pytest.raises(DataError, match="Line 3 of"):
        _read_glove(tmp_path / "glove.txt", {"wet", "red"})


def test_the_file_is_never_held_whole(tmp_path):
    (tmp_path / "glove.txt").write_text("".join(f"w{i}{' 0.125' * 300}\n" for i in range(2000)))
    tracemalloc.start()
    found = _read_glove(tmp_path / "glove.txt", {"w1999"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["w1999"].shape == (300,)
    assert peak < (tmp_path / "glove.txt").stat().st_size / 10
