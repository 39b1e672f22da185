import pytest

from keras_stylecap import UsageError
from keras_stylecap.text.ban_list import BanList


@pytest.mark.parametrize(
    "line",
    [
        "Café",
        "cafe\u0301",
        '"café",',
        "- café",
        "café.",
        "café # why",
        "\ufeffcafé\u200b",
        "café\t;",
    ],
)
def test_a_word_as_people_list_it(line):
    assert BanList.parse([line]) == BanList(frozenset(["café"]))


@pytest.mark.parametrize(
    "line", ["a$$", "@ss", "sh!", "f#ck", "c#", "dog*", "a...", "dog,cat", "```"]
)
def test_a_word_with_symbols_is_refused_and_bans_no_other(line):
    with pytest.raises(UsageError, match="Line 2 "):
        BanList.parse(["cat", line])
