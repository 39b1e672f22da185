"""A word's form in a sentence: its capitals, and the mark after it, as one number."""

import re
import unicodedata

from keras_stylecap.text.tokens import WORD

LOWER, CAPITAL, UPPER = range(3)
CASES = 3
MARKS = ("", ",", ".", ":", ";", "?", "!", " \N{EN DASH}")
COMMA_ONLY = 2  # How many of the marks a model predicts, unless it is told otherwise.
ENDINGS = (".", "?", "!")
_DASH = re.compile(r"\s*[\N{EN DASH}\N{EM DASH}]|\s+-+\s")


def word_forms(text: str) -> list[int]:
    """`mark * CASES + case` for each word of `tokenize(text)`."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    forms = []
    for word in re.finditer(WORD.pattern, text, re.IGNORECASE):
        case = UPPER if word[0][1:].isupper() else CAPITAL if word[0][0].isupper() else LOWER
        mark = MARKS[-1] if _DASH.match(text, word.end()) else text[word.end() :].lstrip()[:1]
        forms.append(CASES * (MARKS.index(mark) if mark in MARKS else 0) + case)
    return forms


def predicted_forms(text: str, marks: int = COMMA_ONLY) -> list[int]:
    """What a model learns of `word_forms`. The first capital and a full stop follow by rule.

    A mark that is not among the first `marks` becomes a comma, but a dash is left out.
    """
    forms = word_forms(text)
    if forms:
        forms[0] -= forms[0] % CASES == CAPITAL
        if forms[-1] // CASES >= marks:
            forms[-1] %= CASES
    kept = [*range(marks), *[1] * (len(MARKS) - 1 - marks), 0]
    return [CASES * kept[form // CASES] + form % CASES for form in forms]
