"""From tokens to sentences, with capitals and punctuation.

N captions, T places, K slots, L words of a name.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import Candidates
from keras_stylecap.generation.given_names import takes_an
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import index_in, is_among
from keras_stylecap.text.sentences import CAPITAL, CASES, ENDINGS, MARKS
from keras_stylecap.text.vocabulary import PAD, PLACEHOLDERS, SUBJECT


class Spellings(NamedTuple):
    """The caller's text for each of the placeholders."""

    names: Tensor
    subject_is_proper: Tensor


class SentenceWriter:
    """`form_logits` has each voice's prediction of each token's form.

    Without any, the rule is a capital at the start and for "I", and a full stop.
    """

    def __init__(
        self, lookup: TokenLookup, form_logits: Sequence[Callable[[Tensor], Tensor]]
    ) -> None:
        self.lookup, self.form_logits = lookup, form_logits

    def __call__(
        self,
        found: Candidates,
        name_cases: Tensor = 0,
        voice: Tensor = 0,
        spellings: Spellings | None = None,
        in_name: Tensor = False,
    ) -> tuple[Tensor, Tensor]:
        """The texts and the sentences, [N].

        Args:
            name_cases: [N, T], the concepts' own capitals.
            in_name: [N, T], true where a concept's name goes on, and so has no mark.
        """
        tokens = found.tokens
        words = tf.where(tokens == PAD, "", tf.gather(self.lookup.tokens, tokens))
        by_voice = [tf.argmax(logits(tokens), -1, tf.int32) for logits in self.form_logits]
        forms = tf.gather(by_voice, voice) if by_voice else tf.zeros_like(tokens)
        forms = tf.where(in_name, forms % CASES, forms)
        forms = tf.where(found.retrieved[:, None], found.forms, forms)
        marks = tf.where(tokens == PAD, "", tf.gather(MARKS, forms // CASES))
        ends = is_among(tf.constant(ENDINGS), marks)
        is_last = (tokens != PAD) & (_next(tokens, PAD) == PAD)
        marks = tf.where(is_last & ~ends, ".", marks)
        is_first = tf.pad(ends[:, :-1], [[0, 0], [1, 0]], constant_values=True)
        case = tf.maximum(forms % CASES, tf.where(found.retrieved[:, None], 0, name_cases))
        case = tf.where(is_first | (words == "i"), tf.maximum(case, CAPITAL), case)
        if spellings is None:
            return self.lookup.joined(words), self.lookup.joined(_cased(words, case) + marks)

        index = index_in(tf.constant(PLACEHOLDERS), words)
        names = tf.gather(spellings.names, tf.maximum(index, 0))
        needs_article = is_first & (words == SUBJECT) & ~spellings.subject_is_proper
        names = tf.where(needs_article, "The " + names, names)
        is_word = (words != SUBJECT) & tf.strings.regex_full_match(names, r"\P{Lu}*")
        names = tf.where(is_word & is_first, _cased(names, CAPITAL), names)
        is_article = ((words == "a") | (words == "an")) & (_next(index, -1) >= 0)
        words = tf.where(is_article, tf.where(takes_an(_next(names, "")), "an", "a"), words)
        has_mark = (index >= 0) & tf.strings.regex_full_match(names, ".*[.!?]") & (marks == ".")
        texts = tf.where(index >= 0, tf.strings.lower(names, "utf-8"), words)
        words = tf.where(index >= 0, names, _cased(words, case)) + tf.where(has_mark, "", marks)
        return self.lookup.joined(texts), self.lookup.joined(words)


def _cased(words: Tensor, case: Tensor) -> Tensor:
    head, tail = (tf.strings.regex_replace(words, "^(.)(.*)$", part) for part in (r"\1", r"\2"))
    head = tf.where(case >= CAPITAL, tf.strings.upper(head, "utf-8"), head)
    return head + tf.where(case > CAPITAL, tf.strings.upper(tail, "utf-8"), tail)


def _next(rows: Tensor, after_last: object) -> Tensor:
    return tf.concat([rows[:, 1:], tf.fill([tf.shape(rows)[0], 1], after_last)], 1)


def name_starts(tokens: Tensor, names: Tensor) -> Tensor:
    """[N, T, K]: where a form of each slot's name, of `names` [K, 2, L], begins."""
    length = names.shape[-1]
    windows = tf.signal.frame(tf.pad(tokens, [[0, 0], [0, length - 1]]), length, 1)
    matches = tf.reduce_all((windows[:, :, None, None] == names) | (names == PAD), -1)
    return tf.reduce_any(matches & (names[..., 0] != PAD), -1)


def name_cases(starts: Tensor, cases: Tensor) -> Tensor:
    """[N, T]: each word's value in a name that it is part of, from the slots' `cases` [K, L]."""
    from_start = tf.reduce_max(tf.cast(starts, tf.int32)[..., None] * cases, 2)
    places = starts.shape[1]
    shifted = [
        tf.pad(from_start[..., i], [[0, 0], [i, 0]])[:, :places] for i in range(cases.shape[1])
    ]
    return tf.reduce_max(shifted, 0)
