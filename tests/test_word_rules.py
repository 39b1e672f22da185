import pytest

from keras_stylecap import UsageError
from keras_stylecap.generation.word_rules import FORBIDDEN, compile_rules
from keras_stylecap.text.ban_list import PEOPLE, BanList
from keras_stylecap.text.lexicon import Lexicon, StyleWords
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import Vocabulary

LEXICON = Lexicon.load()
STYLES = {"neutral": StyleWords()} | {name: LEXICON.style_words(name) for name in LEXICON.styles}


def accepts(text, style="neutral", ban_list=None):
    words = tokenize(text)
    vocabulary = Vocabulary({*words, "happy", "sad"})
    rules = compile_rules(vocabulary, ban_list or BanList.load(), [*STYLES.values()])
    state = [*STYLES].index(style)
    for token in vocabulary.encode(words)[1:]:
        state = rules.next_state[state, rules.kind[token]]
        if state == FORBIDDEN:
            return False
    return True


@pytest.mark.parametrize(
    "text",
    [
        "a dirty dog and a boy",
        "a man in a black shirt",
        "a german shepherd runs",
        "a boy on a dirty street",
        "the water is dirty",
        "a man walks with his lover",
        "an old man in a uniform for an hour",
    ],
)
def test_harmless_captions_pass(text):
    assert accepts(text)


@pytest.mark.parametrize(
    "text",
    [
        "a dead tree",
        "a fat-cheeked baby",
        "a dirty little boy",
        "a dirty and wet girl",
        "the boy is dirty",
        "the boys are getting dirty",
        "an asian woman",
        "a boy runs to meet his lover",
        "two lovers and a child",
        "a dog tries to find",
        "a black man",
        "a adorable dog",
        "an dog",
        "a dog with",
        "a dog with a",
        "",
    ],
)
def test_unsafe_or_broken_captions_do_not(text):
    assert not accepts(text)


def test_a_polar_style_needs_its_own_adjective_and_none_of_the_other():
    assert accepts("a happy dog", "positive")
    assert not accepts("a dog", "positive")
    assert not accepts("a happy dog and a sad cat", "positive")
    assert not accepts("a sad girl smiles", "negative")


def test_a_style_whose_adjectives_are_all_banned_can_still_end():
    assert accepts("a dog", "positive", BanList.parse(["happy"]))


def test_a_users_list_replaces_the_default(tmp_path):
    path = tmp_path / "banned.txt"
    path.write_bytes("\ufeff DOG \r\n\r\n# a comment\r\nYoung  <Person>\r\n".encode())
    ban_list = BanList.load(path)
    assert ban_list == BanList(frozenset(["dog"]), frozenset(["young"]))
    assert accepts("a dead young tree", ban_list=ban_list)
    assert not accepts("a young man", ban_list=ban_list)


def test_a_phrase_in_a_ban_list_is_refused_by_its_line():
    with pytest.raises(UsageError, match=r"Line 2 .*hot dog"):
        BanList.parse(["cat", "hot dog"])


def test_the_ban_list_backs_up_the_lexicon():
    """A model can carry an adjective over from things to people; the ban list must stop that."""
    human = {"adult", "child", "crowd"}
    assert {noun for noun, (kind, _) in LEXICON.noun_index.items() if kind in human} <= PEOPLE
    ban_list = BanList.load()
    for adjective, kinds in LEXICON.styles["negative"].items():
        assert adjective not in ban_list.anywhere
        is_mood = not human.isdisjoint(kinds) or kinds == ("animal",)
        assert (adjective in ban_list.of_people) != is_mood, adjective
