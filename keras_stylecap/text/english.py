"""The little English grammar that augmentation and decoding need."""

import re

ARTICLES = frozenset(["a", "an", "the"])
COPULAS = frozenset("is are was were be being looks look looking gets get getting".split())

# A caption that stops on one of these reads as cut off.
DANGLING = ARTICLES | frozenset(
    """about against along among and are as at atop be because been being beside between but
    during for from has have her his in into is its like my near next of on onto or our over some
    than that their these this through to toward towards under until upon very was were when where
    which while whilst who whose with within without your 's""".split()
)
FUNCTION_WORDS = DANGLING | frozenset(
    "above across around behind below by down inside it off out outside past them up".split()
)

_VOWEL_SOUND = re.compile(
    r"(?!uni[cfoqtv]|us[eu]|ut[ei]|uri|uk|u-|eu|one\b|once)[aeiou]|hour|hon[eo][sr]|8"
)


def article_for(word: str) -> str:
    """ "a" or "an", by the sound that `word` starts with."""
    return "an" if _VOWEL_SOUND.match(word) else "a"


def spliced(words: tuple[str, ...], start: int, stop: int, *new: str) -> tuple[str, ...]:
    """Replaces `words[start:stop]`, and puts right the "a" or "an" before them."""
    before, after = words[:start], (*new, *words[stop:])
    if before and after and before[-1] in ("a", "an"):
        before = (*before[:-1], article_for(after[0]))
    return (*before, *after)
