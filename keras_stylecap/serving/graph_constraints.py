"""`Constraints` as graph ops: from the text of a request to lists of phrases.

K items to include, M phrases to avoid, V words.
"""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import MAX_INCLUDED, MAX_PHRASE_WORDS
from keras_stylecap.serving.graph_tools import distinct, first_error, index_in, is_among, parts
from keras_stylecap.serving.protocol import MAX_TEXT_BYTES
from keras_stylecap.text.vocabulary import PAD, Vocabulary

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


class GraphConstraints(NamedTuple):
    """A phrase is its words with a space between them."""

    include: Tensor  # [K], each the phrases that meet it, joined by "|"
    avoid: Tensor  # [M]

    @classmethod
    def none(cls) -> Self:
        return cls(tf.zeros([0], tf.string), tf.zeros([0], tf.string))

    @property
    def tracked_words(self) -> Tensor:
        return parts(tf.concat([self.include, self.avoid[_is_phrase(self.avoid)]], 0), "| ")

    @property
    def avoided_phrases(self) -> Tensor:
        """Those of several words."""
        return self.avoid[_is_phrase(self.avoid)]


class GraphVocabulary:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokens = tf.constant(vocabulary.tokens)
        owned = [(i, p) for i, t in enumerate(vocabulary.tokens) for p in {t, *t.split("-")}]
        self._owners, self._parts = map(tf.constant, zip(*sorted(owned), strict=True))

    def parse(self, include: Tensor, avoid: Tensor) -> tuple[GraphConstraints, Tensor]:
        """The constraints in two comma-separated texts, and an error that is empty if they hold."""
        include_text, avoid_text = _tokenized(include), _tokenized(avoid)
        found = GraphConstraints(
            distinct(parts(include_text, ",")), distinct(parts(avoid_text, ",|"))
        )
        words = parts([include_text, avoid_text], ",| ")
        unknown = distinct(words[index_in(self.tokens, words) < 0])
        named = tf.strings.reduce_join("'" + unknown[:5] + "'", separator=", ")
        too_long = tf.reduce_max(tf.strings.length([include, avoid])) > MAX_TEXT_BYTES
        has_no_word = tf.reduce_any(tf.strings.regex_full_match(found.include, r"\|+")) | (
            (include_text == "") & (tf.strings.strip(include) != "")
        )
        return found, first_error(
            (too_long, f"include and avoid have a limit of {MAX_TEXT_BYTES:,} bytes each."),
            (has_no_word, "include has a part with no word in it."),
            (
                tf.size(found.include) > MAX_INCLUDED,
                f"There are too many things to include; the limit is {MAX_INCLUDED}.",
            ),
            (
                tf.size(found.tracked_words) > MAX_PHRASE_WORDS,
                f"What is included and the avoided phrases have over {MAX_PHRASE_WORDS} words.",
            ),
            (tf.size(unknown) > 0, "The model does not know " + named + "."),
        )

    def ids(self, phrases: Tensor) -> Tensor:
        """A row of ids and then padding for each phrase."""
        words = tf.strings.split(phrases, " ")
        return words.with_values(index_in(self.tokens, words.values)).to_tensor(PAD)

    def avoided(self, constraints: GraphConstraints) -> Tensor:
        """[V]. As in the ban list, a word counts inside a hyphenated one."""
        hits = tf.cast(is_among(constraints.avoid, self._parts), tf.int32)
        return tf.math.unsorted_segment_sum(hits, self._owners, self.tokens.shape[0]) > 0

    def texts(self, ids: Tensor) -> Tensor:
        """`detokenize` for each row of ids."""
        words = tf.where(ids == PAD, "", tf.gather(self.tokens, ids))
        spaced = tf.strings.strip(tf.strings.reduce_join(words, 1, separator=" "))
        return tf.strings.regex_replace(spaced, r" (n't\b|')", r"\1")


def typed(text: Tensor) -> Tensor:
    """A caller's text, bounded, valid as UTF-8 and in lower case."""
    bounded = tf.strings.substr(text, 0, MAX_TEXT_BYTES)
    return tf.strings.lower(tf.strings.unicode_transcode(bounded, "UTF-8", "UTF-8"), "utf-8")


def _tokenized(text: Tensor) -> Tensor:
    text = typed(text)
    for pattern, replacement in _REWRITES:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def _is_phrase(texts: Tensor) -> Tensor:
    return tf.strings.regex_full_match(texts, ".* .*")
