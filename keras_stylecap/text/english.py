"""The little English grammar that augmentation and decoding need."""

import re
from collections.abc import Iterable

ARTICLES = frozenset(["a", "an", "the"])
COPULAS = frozenset("is are was were be being looks look looking gets get getting".split())

PREPOSITIONS = frozenset(
    """above across against along among around at atop behind below beneath beside between by from
    in inside near next on outside over through under with""".split()
)

_LINKS = ARTICLES | frozenset(
    """about against along among and are as at atop be because been being beside between but
    during for from has have he her his how if in into is its like my near next not of on onto or
    our over she some than that their these they this through to too toward towards under until
    upon very was were when where which while whilst who whose will with within without your 's
    n't""".split()
)
FUNCTION_WORDS = _LINKS | frozenset(
    "above across around behind below by down inside it off out outside past them up".split()
)
# A caption that stops on one of these reads as cut off.
DANGLING = _LINKS | frozenset(
    """avoid become carries carrying conquer enjoy enjoying enjoys feeling find get holding holds
    hoping impress make meet pretending reach search searching see thinks tries trying wearing
    wears""".split()
)

_PLURALS = {
    "calf": "calves",
    "child": "children",
    "goose": "geese",
    "knife": "knives",
    "man": "men",
    "person": "people",
    "sheep": "sheep",
    "woman": "women",
}
# How a word starts that takes "an", and the exceptions. Both suit Python and RE2.
VOWEL_SOUND = r"[aeiou]|hour|hon[eo][sr]|8"
CONSONANT_SOUND = r"uni[cfoqtv]|us[eu]|ut[ei]|uri|uk|u-|eu|one\b|once"


def article_for(word: str) -> str:
    """The indefinite article, by the sound that `word` starts with."""
    return "an" if re.match(VOWEL_SOUND, word) and not re.match(CONSONANT_SOUND, word) else "a"


def plural(noun: str) -> str:
    if noun in _PLURALS:
        return _PLURALS[noun]
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def spliced(words: tuple[str, ...], start: int, stop: int, *new: str) -> tuple[str, ...]:
    """Replaces `words[start:stop]`, and puts right the "a" or "an" before them."""
    before, after = words[:start], (*new, *words[stop:])
    if before and after and before[-1] in ("a", "an"):
        before = (*before[:-1], article_for(after[0]))
    return (*before, *after)


def third_person_verbs(words: Iterable[str]) -> set[str]:
    """Those of `words` in -s whose form in -ing is among them too."""
    known = set(words)
    stems = {word: word[:-1] for word in known if word.endswith("s") and len(word) > 3}
    return {
        word
        for word, stem in stems.items()
        if {f"{x}ing" for x in (stem, stem + stem[-1], stem.removesuffix("e"))} & known
    }
