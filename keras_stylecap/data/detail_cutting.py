"""Cuts from a training caption what its photo does not confirm, so a model learns to omit it."""

from collections.abc import Collection, Sequence

from keras_stylecap.text.claims import POSTURES
from keras_stylecap.text.english import DANGLING, FUNCTION_WORDS, PREPOSITIONS, article_for
from keras_stylecap.text.sentences import CASES

_NEED_MORE = DANGLING | POSTURES | {"filled", "covered", "topped", "surrounded", "dressed"}
_FEWEST_WORDS = 5

Caption = list[tuple[str, int]]  # Each word with its form.


def cut_details(caption: Caption, unsure: Sequence[bool], modifiers: Collection[str]) -> Caption:
    """Without the words that are `unsure`, as far as a sound sentence is left.

    One of the `modifiers`, such as a colour, goes by itself where it stands before a noun. Any
    other word takes its prepositional phrase along, and whatever follows that.
    """
    unsure = list(unsure)
    for at in reversed(range(len(caption) - 1)):
        words = [word for word, _ in caption]
        goes = at + 1 < len(words) and unsure[at] and words[at] in modifiers
        if goes and (span := _modifier_span(words, at, modifiers)):
            caption = _without(caption, *span)
            del unsure[slice(*span)]
    words = [word for word, _ in caption]
    for at in range(len(words)):
        if unsure[at] and (end := _phrase_start(words, at)):
            return [*caption[: end - 1], (words[end - 1], caption[end - 1][1] % CASES)]
    return caption


def _modifier_span(
    words: Sequence[str], at: int, modifiers: Collection[str]
) -> tuple[int, int] | None:
    after = words[at + 1 : at + 4]
    if after[0] == "and":  # "black and white dog"
        is_pair = len(after) == 3 and after[1] in modifiers and after[2] not in FUNCTION_WORDS
        return (at, at + 2) if is_pair else None
    # "In red stands" has no noun, and "a pair of" is no adjective.
    if after[0] in FUNCTION_WORDS or (at and words[at - 1] == "in" and after[0].endswith("ing")):
        return None
    is_second = at > 1 and words[at - 1] == "and" and words[at - 2] in modifiers
    return at - is_second, at + 1


def _without(caption: Caption, start: int, stop: int) -> Caption:
    before, after = caption[:start], caption[stop:]
    if before:
        word, form = before.pop()
        word = article_for(after[0][0]) if word in ("a", "an") else word
        keeps_comma = caption[stop - 1][1] >= CASES
        before.append((word, form if keeps_comma else form % CASES))
    return before + after


def _phrase_start(words: Sequence[str], at: int) -> int | None:
    """The nearest place before `at` where a preposition begins and a caption could end."""
    for start in range(at - 1, _FEWEST_WORDS - 1, -1):
        if words[start] in PREPOSITIONS and words[start - 1] not in _NEED_MORE:
            return start
    return None
