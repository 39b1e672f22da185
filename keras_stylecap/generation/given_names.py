"""A caller's own words and names, which go through the search as placeholders.

So the rules on words do not touch a name, and it comes out letter for letter.
"""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.graph_ops import distinct, index_in, is_among, pad_or_cut, split_all
from keras_stylecap.text.english import CONSONANT_SOUND, VOWEL_SOUND
from keras_stylecap.text.vocabulary import NAMES

# A capital that no sentence would have ("Dead Sea Salt", "iPhone"), or what no word has ("H&M").
_NAME = r".*(?:\pL.* \p{Lu}\p{Ll}|\p{Ll}\p{Lu}|[&@#%\pS]|\pN[.:]\pN).*|\p{Lu}.*/.*"
_SPELLED_OUT = r"[AEFHILMNORSX][A-Z&\d]\P{Ll}?(?:\PL.*)?"  # "an H&M", "an LED"


def with_placeholders(
    given: Constraints, known: Tensor, common: Tensor, banned: Tensor
) -> tuple[Constraints, Tensor]:
    """A placeholder for each name or unknown word to include, and each placeholder's text.

    `known` are all the words, and `common` the model's own: with a capital, any other is a name.
    An unknown word that is `banned` stays, and so does any past the last placeholder, for
    `Constraints.error` to name.
    """
    subject = tf.constant("") if given.subject is None else given.subject
    if given.typed is None:
        return given, pad_or_cut(subject[None], 1 + len(NAMES))
    items, typed = tf.strings.split(given.include, "|"), tf.strings.split(given.typed, "|").values
    words = tf.strings.split(items.values, " ")

    def has_any(flags: Tensor) -> Tensor:
        return tf.reduce_any(words.with_values(flags), 1)

    is_new = has_any(~is_among(known, words.values))
    is_rare = has_any(~is_among(common, words.values))
    is_new |= is_rare & tf.strings.regex_full_match(typed, r"\p{Lu}\p{Ll}+")
    is_new &= ~has_any(
        is_among(banned, words.values) | tf.strings.regex_full_match(words.values, ".*/.*")
    )
    is_name = (tf.strings.regex_full_match(typed, _NAME) | is_new) & (items.values != "")
    is_name &= ~has_any(is_among(split_all(given.avoid, " "), words.values))
    names = distinct(typed[is_name])[: len(NAMES)]
    index = tf.where(is_name, index_in(names, typed), -1)
    phrases = tf.where(index < 0, items.values, tf.gather(NAMES, tf.maximum(index, 0)))
    include = tf.strings.reduce_join(items.with_values(phrases), 1, separator="|")
    spellings = pad_or_cut(tf.concat([[subject], names], 0), 1 + len(NAMES))
    return given._replace(include=include, typed=None), spellings


def takes_an(names: Tensor) -> Tensor:
    lower, starts = tf.strings.lower(names, "utf-8"), "(?:{}).*".format
    has_vowel = tf.strings.regex_full_match(lower, starts(VOWEL_SOUND))
    has_vowel &= ~tf.strings.regex_full_match(lower, starts(CONSONANT_SOUND))
    return has_vowel | tf.strings.regex_full_match(names, _SPELLED_OUT)
