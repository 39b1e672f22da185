"""What each word of a caption claims of its photo.

"Red" is true of most photos somewhere, so a modifier is judged by what it describes. In the
caption's first noun phrase, it claims the subject. Later, it claims the next word: "red shirt".
"""

from collections.abc import Collection, Sequence

from keras_stylecap.text.english import ARTICLES, FUNCTION_WORDS

# A caption's phase. An article stays in the subject only at the start and after "of".
OPENING, SUBJECT, LATER = range(3)
# By phase, for a content word or "and", an article, "of", and any other function word.
NEXT_PHASE = ((SUBJECT, SUBJECT, OPENING, LATER), (SUBJECT, LATER, OPENING, LATER), (LATER,) * 4)
NO_NOUN = "."  # Stands for the noun of a modifier that has none: "a man in red".
# A caption that ends on one has lost its setting.
POSTURES = frozenset("sit sits stand stands lie lies rest rests shown displayed".split())
# No probe confirms these, so after the subject they are what a decoder pads a caption with.
PADDING = frozenset(
    "big large little long short small tall wide flat pointed furry bushy with".split()
)


def word_class(word: str) -> int:
    """Its column in `NEXT_PHASE`."""
    if word not in FUNCTION_WORDS or word == "and":
        return 0
    return 1 if word in ARTICLES else 2 if word == "of" else 3


def claims(words: Sequence[str], modifiers: Collection[str]) -> list[str]:
    """For each word, itself or, for a modifier after the subject, its phrase."""
    found, phase = [], OPENING
    for word, following in zip(words, [*words[1:], NO_NOUN], strict=False):
        noun = NO_NOUN if following in FUNCTION_WORDS else following
        found.append(f"{word} {noun}" if word in modifiers and phase == LATER else word)
        phase = NEXT_PHASE[phase][word_class(word)]
    return found
