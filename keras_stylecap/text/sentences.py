"""A word's form in a sentence: its capitals, and the mark after it, as one number."""

import re
import unicodedata

from keras_stylecap.text.tokens import WORD

LOWER, CAPITAL, UPPER = range(3)
CASES = 3
MARKS = ("", ",", ".", ":", ";", "?", "!")
PREDICTED_FORMS = 2 * CASES  # A model predicts the case, and a comma or no mark.


def word_forms(text: str) -> list[int]:
    """`mark * CASES + case` for each word of `tokenize(text)`."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    forms = []
    for word in re.finditer(WORD.pattern, text, re.IGNORECASE):
        case = UPPER if word[0][1:].isupper() else CAPITAL if word[0][0].isupper() else LOWER
        mark = text[word.end() :].lstrip()[:1]
        forms.append(CASES * (MARKS.index(mark) if mark in MARKS else 0) + case)
    return forms


def predicted_forms(text: str) -> list[int]:
    """What a model learns of `word_forms`. The first capital and the last mark follow by rule."""
    forms = [min(form // CASES, 1) * CASES + form % CASES for form in word_forms(text)]
    if forms:
        forms[0] -= forms[0] % CASES == CAPITAL
        forms[-1] %= CASES
    return forms
