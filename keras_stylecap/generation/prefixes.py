"""Captions under construction, and the scores of what may follow them.

B photos, S captions of each, R rows, T places, V words.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import (
    IMPOSSIBLE,
    LogitsProcessor,
    is_possible,
)
from keras_stylecap.text.vocabulary import END, PAD, START

# Maps the last tokens [R] and a model's state, a nest of [R, ...], to logits [R, V] and a state.
StepFunction = Callable[[Tensor, Any], tuple[Tensor, Any]]
Processors = Sequence[LogitsProcessor]


class Prefixes(NamedTuple):
    tokens: Tensor  # [R, T], without the start token
    last: Tensor  # [R]
    log_prob: Tensor  # [R]
    states: tuple[Any, ...]  # One for each logits processor.


class Decoded(NamedTuple):
    """A place that no caption fills has only padding."""

    tokens: Tensor  # [B, S, T], words and then padding
    log_probs: Tensor  # [B, S], with the processors' penalties
    scores: Tensor  # [B, S], normalised by length
    finished: Tensor  # [B, S], false where the length limit cut the caption
    steps: Tensor  # [], how many times the loop ran


def empty_prefixes(rows: int, max_words: int, processors: Processors) -> Prefixes:
    return Prefixes(
        tokens=ops.full((rows, max_words), PAD, "int32"),
        last=ops.full((rows,), START, "int32"),
        log_prob=ops.zeros((rows,), "float32"),
        states=tuple(processor.start(rows) for processor in processors),
    )


def next_log_probs(
    logits: Tensor, prefixes: Prefixes, position: Tensor, processors: Processors
) -> Tensor:
    """The model's log-probabilities [R, V], with IMPOSSIBLE for what may not come next."""
    pairs = list(zip(processors, prefixes.states, strict=True))
    log_probs = ops.log_softmax(ops.cast(logits, "float32") + sum(p.bias(s) for p, s in pairs))
    log_probs += sum(p.penalty(s, prefixes.tokens, position) for p, s in pairs)
    fits = (position < prefixes.tokens.shape[1]) | (ops.arange(logits.shape[-1]) == END)
    return ops.where(fits & is_possible(log_probs), log_probs, IMPOSSIBLE)


def extended(
    prefixes: Prefixes, words: Tensor, log_prob: Tensor, position: Tensor, processors: Processors
) -> Prefixes:
    """Each row with its word at `position`."""
    here = ops.arange(prefixes.tokens.shape[1]) == position
    states = tuple(p.advance(s, words) for p, s in zip(processors, prefixes.states, strict=True))
    return Prefixes(ops.where(here, words[:, None], prefixes.tokens), words, log_prob, states)


def token_count(tokens: Tensor, finished: Tensor) -> Tensor:
    """The words of each caption, and the end token if it has one. At least 1."""
    words = ops.sum(ops.cast(tokens != PAD, "int32"), axis=-1)
    return ops.maximum(words + ops.cast(finished, "int32"), 1)


def normalised(log_prob: Tensor, length: Tensor, length_penalty: Tensor) -> Tensor:
    """`log_prob / length ** length_penalty`."""
    score = log_prob / ops.power(ops.cast(length, "float32"), length_penalty)
    return ops.where(is_possible(log_prob), score, IMPOSSIBLE)
