"""Splits a request's text into words inside a graph, as `text.phrases` does in Python."""

import sys
import unicodedata

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.graph_ops import (
    count,
    distinct,
    first_error,
    index_in,
    is_first,
    pad_or_cut,
    split_all,
)
from keras_stylecap.serving.protocol import DEFAULT, MAX_TEXT_BYTES
from keras_stylecap.text.phrases import MAX_NAME_CHARS

# RE2 cannot look ahead as `tokenize` does, so spaces are put in where that would cut.
_WORD = r"\pL\pN_"
_REWRITES = (
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    (r"[;\n]", ","),
    (rf"[^{_WORD}',|/-]", " "),
    (r"n't\b", " n\x01t"),
    (r"'(s|re|m|ve|ll|d)\b", " \x01\\1"),
    (rf"'|-{{2,}}|(^|[^{_WORD}])-|-($|[^{_WORD}])", r"\1 \2"),
    ("\x01", "'"),
    (" +", " "),
    (r" ?([,|]) ?|^ | $", r"\1"),
)


class TextParser:
    """Core TensorFlow has no op for Unicode's NFKC, so this one holds the tables for it.

    Args:
        known: All the text that a request could match. Only its accented letters are composed.
    """

    def __init__(self, known: str) -> None:
        forms = {c: unicodedata.normalize("NFKC", c) for c in map(chr, range(sys.maxunicode + 1))}
        changed = {c: form for c, form in forms.items() if c != form}
        self._characters, self._forms = tf.constant([*changed]), tf.constant([*changed.values()])
        letters = {unicodedata.normalize("NFD", letter): letter for letter in sorted(set(known))}
        self._compositions = [
            (parts, letter) for parts, letter in letters.items() if parts != letter
        ]

    def normalised(self, text: Tensor) -> Tensor:
        """A caller's text, bounded, valid as UTF-8, in NFKC and in lower case."""
        text = tf.strings.lower(tf.strings.reduce_join(self._with_forms(text)[1]), "utf-8")
        for parts, letter in self._compositions:
            text = tf.strings.regex_replace(text, parts, letter)
        return text

    def names(self, text: Tensor) -> Tensor:
        """Those between commas, normalised. A text with none gives one empty name."""
        names = tf.strings.strip(split_all(self.normalised(text), ","))
        return pad_or_cut(names[names != ""], tf.maximum(count(names != ""), 1))

    def constraints(self, include: Tensor, avoid: Tensor) -> tuple[Constraints, Tensor]:
        """Those in two comma-separated texts, and an error that is empty if both can be read."""
        include_text, avoid_text = self._tokenized(include), self._tokenized(avoid)
        items, typed = (tf.strings.split(x, ",") for x in (include_text, self._as_typed(include)))
        items, typed = (x[(items != "") & is_first(items)] for x in (items, typed))
        found = Constraints(items, distinct(split_all(avoid_text, ",|")), tf.size(items), typed)
        too_long = tf.reduce_max(tf.strings.length([include, avoid])) > MAX_TEXT_BYTES
        has_no_word = tf.reduce_any(tf.strings.regex_full_match(items, r"\|+")) | (
            (include_text == "") & (tf.strings.strip(include) != "")
        )
        return found, first_error(
            (too_long, f"include and avoid have a limit of {MAX_TEXT_BYTES:,} bytes each."),
            (has_no_word, "include has a part with no word in it."),
        )

    def subject(self, text: Tensor) -> tuple[Constraints, Tensor]:
        """As `text.phrases.checked_text`, and an error that is empty if it is a name."""
        name = _on_one_line(_valid(text))
        is_long = tf.strings.length(_valid(text), unit="UTF8_CHAR") > MAX_NAME_CHARS
        return Constraints.of()._replace(subject=name), first_error(
            (name == "", f"subject is empty. Use {DEFAULT} for a photo that has none."),
            (is_long, f"subject has a limit of {MAX_NAME_CHARS} characters."),
            (tf.strings.regex_full_match(name, r".*\p{Cc}.*"), "subject is not all text."),
        )

    def _with_forms(self, text: Tensor) -> tuple[Tensor, Tensor]:
        """Each character, and what NFKC makes of it."""
        characters = tf.strings.unicode_split(_valid(text), "UTF-8")
        found = index_in(self._characters, characters)
        forms = tf.gather(self._forms, tf.maximum(found, 0))
        return characters, tf.where(found < 0, characters, forms)

    def _as_typed(self, text: Tensor) -> Tensor:
        """With the same commas and bars as `_tokenized` gives."""
        characters, forms = self._with_forms(text)
        parts = tf.strings.regex_full_match(forms, ".*[,;|].*")
        text = tf.strings.reduce_join(tf.where(parts, forms, characters))
        text = _on_one_line(tf.strings.regex_replace(text, r"[;\n]", ","))
        return tf.strings.regex_replace(text, " ?([,|]) ?", r"\1")

    def _tokenized(self, text: Tensor) -> Tensor:
        text = self.normalised(text)
        for pattern, replacement in _REWRITES:
            text = tf.strings.regex_replace(text, pattern, replacement)
        return text


def _valid(text: Tensor) -> Tensor:
    bounded = tf.strings.substr(text, 0, MAX_TEXT_BYTES + 1)
    return tf.strings.unicode_transcode(bounded, "UTF-8", "UTF-8")


def _on_one_line(text: Tensor) -> Tensor:
    return tf.strings.strip(tf.strings.regex_replace(text, r"[\s\v\pZ]+", " "))
