"""From tokens to sentences, with capitals and punctuation.

N captions, T places, K slots, L words of a name.
"""

from collections.abc import Callable

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import Candidates
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.text.sentences import CAPITAL, CASES, MARKS
from keras_stylecap.text.vocabulary import PAD


class SentenceWriter:
    """`punctuate` gives the logits of each token's form.

    Without it, the rule is a capital at the start and for "I", and a full stop.
    """

    def __init__(self, lookup: TokenLookup, punctuate: Callable[[Tensor], Tensor] | None) -> None:
        self.lookup, self.punctuate = lookup, punctuate

    def __call__(self, found: Candidates, name_cases: Tensor = 0) -> Tensor:
        """[N]. `name_cases` [N, T] has the capitals of the concepts' names."""
        tokens, forms = found.tokens, tf.zeros_like(found.tokens)
        if self.punctuate:
            forms = tf.argmax(self.punctuate(tokens), -1, tf.int32)
        words = tf.where(tokens == PAD, "", tf.gather(self.lookup.tokens, tokens))
        is_first = tf.range(tokens.shape[1]) == 0
        is_last = tf.pad(tokens[:, 1:], [[0, 0], [0, 1]]) == PAD
        case = tf.maximum(forms % CASES, name_cases)
        case = tf.where(is_first | (words == "i"), tf.maximum(case, CAPITAL), case)
        mark = tf.where(is_last, MARKS.index("."), forms // CASES)
        forms = tf.where(found.retrieved[:, None], found.forms, CASES * mark + case)

        head, tail = (tf.strings.regex_replace(words, "^(.)(.*)$", part) for part in (r"\1", r"\2"))
        head = tf.where(forms % CASES >= CAPITAL, tf.strings.upper(head, "utf-8"), head)
        tail = tf.where(forms % CASES > CAPITAL, tf.strings.upper(tail, "utf-8"), tail)
        marks = tf.where(tokens == PAD, "", tf.gather(MARKS, forms // CASES))
        return self.lookup.joined(head + tail + marks)


def name_starts(tokens: Tensor, names: Tensor) -> Tensor:
    """[N, T, K]: where a form of each slot's name, of `names` [K, 2, L], begins."""
    length = names.shape[-1]
    windows = tf.signal.frame(tf.pad(tokens, [[0, 0], [0, length - 1]]), length, 1)
    matches = tf.reduce_all((windows[:, :, None, None] == names) | (names == PAD), -1)
    return tf.reduce_any(matches & (names[..., 0] != PAD), -1)


def name_cases(starts: Tensor, cases: Tensor) -> Tensor:
    """[N, T]: each word's case in a name that it is part of, from the slots' `cases` [K, L]."""
    from_start = tf.reduce_max(tf.cast(starts, tf.int32)[..., None] * cases, 2)
    places = starts.shape[1]
    shifted = [
        tf.pad(from_start[..., i], [[0, 0], [i, 0]])[:, :places] for i in range(cases.shape[1])
    ]
    return tf.reduce_max(shifted, 0)
