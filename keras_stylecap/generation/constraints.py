"""The words that a caller wants in a caption or out of it, and the limits on them.

K items to include, M phrases to avoid.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import distinct, first_error, index_in, split_all
from keras_stylecap.text.concepts import MAX_NAME_WORDS

MAX_INCLUDED = 8
MAX_PHRASE_WORDS = 64  # In all that is included, and in avoided phrases of several words.
STAND_INS = 3  # The most concepts that a caller's subject may take the place of.
SUBJECT_WORDS = 1 + STAND_INS * MAX_NAME_WORDS


class Constraints(NamedTuple):
    """A caption meets `at_least` items of `include`, and has no phrase of `avoid`.

    A phrase is its words with a space between them.
    """

    include: Tensor  # [K], each the phrases that meet it, joined by "|"
    avoid: Tensor  # [M]
    at_least: Tensor  # []
    typed: Tensor = None  # [K], `include` as the caller spelled it
    subject: Tensor = None  # [], a name to take the place of the photo's subject
    max_chars: Tensor = None  # [], of the sentence

    @classmethod
    def of(
        cls,
        include: Sequence[str] = (),
        avoid: Sequence[str] = (),
        at_least: int | None = None,
        typed: Sequence[str] | None = None,
        subject: str | None = None,
        max_chars: int | None = None,
    ) -> Self:
        lists = (tf.constant(list(x), tf.string) for x in (include, avoid))
        more = (tf.constant(x) if x else None for x in (typed, subject, max_chars))
        return cls._make([*lists, tf.constant(at_least or len(include)), *more])

    @property
    def avoided_phrases(self) -> Tensor:
        """The avoided phrases that have more than one word."""
        return self.avoid[tf.strings.regex_full_match(self.avoid, ".* .*")]

    @property
    def tracked_words(self) -> Tensor:
        """The words that get a column in the constraint table."""
        phrases = distinct(split_all(self.include, "|"))
        return split_all(tf.concat([phrases, self.avoided_phrases], 0), " ")

    def requiring(self, items: Tensor) -> "Constraints":
        """A copy that also requires each non-empty one of `items`."""
        items = items[items != ""]
        include = tf.concat([self.include, items], 0)
        return self._replace(include=include, at_least=self.at_least + tf.size(items), typed=None)

    def error(self, lookup: TokenLookup) -> Tensor:
        """Why they are invalid in every style, or an empty string."""
        has_name = tf.reduce_any(tf.strings.regex_full_match(self.include, "<.*>"))
        stand_in_words = tf.where(has_name | (self.subject is not None), SUBJECT_WORDS, 0)
        most = MAX_PHRASE_WORDS - stand_in_words
        error = first_error(
            (
                tf.size(self.include) > MAX_INCLUDED,
                f"There are too many things to include; the limit is {MAX_INCLUDED}.",
            ),
            (
                tf.size(self.tracked_words) > most,
                "What is included and the avoided phrases have too many words in all; the limit "
                "is " + tf.as_string(most) + " words.",
            ),
        )
        return tf.cond(error == "", lambda: self._word_error(lookup), lambda: error)

    def _word_error(self, lookup: TokenLookup) -> Tensor:
        words = split_all(tf.concat([self.include, self.avoid], 0), "| ")
        unknown = distinct(words[index_in(lookup.tokens, words) < 0])
        wanted = split_all(self.include, "|")
        # Typed words are letters, digits, hyphens and apostrophes, and so safe in a pattern.
        avoided = tf.strings.reduce_join(self.avoid, separator="|")
        pattern = "(?:.*[ -])?(" + avoided + ")(?:[ -].*)?"
        clashing = wanted[tf.strings.regex_full_match(wanted, pattern)][:1]
        cause = quoted(tf.strings.regex_replace(clashing, "^" + pattern + "$", r"\1"))
        return first_error(
            (tf.size(unknown) > 0, "The model does not know " + quoted(unknown[:5]) + "."),
            (
                tf.size(clashing) > 0,
                quoted(clashing) + " is to be included, but " + cause + " is to be avoided.",
            ),
        )


def quoted(texts: Tensor, separator: str = ", ") -> Tensor:
    return tf.strings.reduce_join("'" + texts + "'", separator=separator)
