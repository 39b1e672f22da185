"""Greedy decoding and sampling, in one loop.

B photos, S samples, R = B * S rows, T places, V words.
"""

from collections.abc import Callable
from typing import Any

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import IMPOSSIBLE, by_row, is_possible
from keras_stylecap.generation.prefixes import (
    Decoded,
    Prefixes,
    Processors,
    StepFunction,
    empty_prefixes,
    extended,
    next_log_probs,
    normalised,
    token_count,
)
from keras_stylecap.text.vocabulary import END, PAD

# Maps log-probabilities [R, V] and the position to words [R].
Picker = Callable[[Tensor, Tensor], Tensor]

_HEAD = 256


def likeliest(log_probs: Tensor, position: Tensor) -> Tensor:
    """The picker of greedy decoding."""
    return ops.argmax(log_probs, axis=-1)


def forced(tokens: Tensor) -> Picker:
    """Picks the words of `tokens` [R, T] and then the end token, to score given captions."""
    words = ops.pad(tokens, ((0, 0), (0, 1)), constant_values=PAD)
    words = ops.where(words == PAD, END, words)
    return lambda log_probs, position: ops.take(words, position, axis=1)


def nucleus(uniforms: Tensor, temperature: Tensor, top_p: Tensor) -> Picker:
    """Draws from the fewest likeliest words that hold `top_p` of the probability.

    The noise, `uniforms` [R, T + 1] in [0, 1), is drawn by the caller: XLA's generator would give
    other numbers than eager mode's, and other numbers for another batch. The settings are [B].
    """
    temperature, top_p = (by_row(x, uniforms.shape[0])[:, None] for x in (temperature, top_p))

    def pick(log_probs: Tensor, position: Tensor) -> Tensor:
        probs = ops.softmax(ops.where(is_possible(log_probs), log_probs / temperature, IMPOSSIBLE))
        uniform = ops.take(uniforms, position, axis=1)

        def among(ranked: Tensor, words: Tensor) -> Tensor:
            mass_before = ops.cumsum(ranked, axis=-1) - ranked
            kept = (mass_before < top_p) & (ranked > 0)
            target = uniform * ops.sum(ops.where(kept, ranked, 0), axis=-1)
            reached = kept & (mass_before <= target[:, None])
            return _pick(words, ops.sum(ops.cast(reached, "int32"), axis=-1) - 1)

        # Sorting the whole vocabulary costs several times the model's step, and is seldom needed.
        head = ops.top_k(probs, min(_HEAD, probs.shape[-1]))
        return ops.cond(
            ops.all(ops.sum(head[0], axis=-1, keepdims=True) > top_p),
            lambda: among(*head),
            lambda: among(*ops.top_k(probs, probs.shape[-1])),
        )

    return pick


def sample(
    step: StepFunction,
    state: Any,
    processors: Processors,
    samples: int,
    max_words: int,
    length_penalty: Tensor,
    pick: Picker,
) -> Decoded:
    """`samples` independent captions of each photo. `state` has `samples` rows a photo."""

    def any_running(position: Tensor, prefixes: Prefixes, running: Tensor, *_: Any) -> Tensor:
        return (position <= max_words) & ops.any(running)

    def grow(
        position: Tensor, prefixes: Prefixes, running: Tensor, ended: Tensor, state: Any
    ) -> Any:
        logits, state = step(prefixes.last, state)
        log_probs = next_log_probs(logits, prefixes, position, processors)
        words = ops.cast(pick(log_probs, position), "int32")
        log_prob = _pick(log_probs, words)
        running &= is_possible(log_prob)
        total = prefixes.log_prob + ops.where(running, log_prob, 0)
        ended |= running & (words == END)
        running &= words != END
        prefixes = extended(prefixes, ops.where(running, words, PAD), total, position, processors)
        return position + 1, prefixes, running, ended, state

    prefixes = empty_prefixes(length_penalty.shape[0] * samples, max_words, processors)
    running = ops.ones_like(prefixes.last, "bool")
    start = (ops.zeros((), "int32"), prefixes, running, ~running, state)
    steps, prefixes, _, ended, _ = ops.while_loop(any_running, grow, start)

    tokens = ops.reshape(prefixes.tokens, (-1, samples, max_words))
    log_probs, ended = (ops.reshape(rows, (-1, samples)) for rows in (prefixes.log_prob, ended))
    scores = normalised(log_probs, token_count(tokens, ended), length_penalty[:, None])
    return Decoded(tokens, log_probs, scores, ended, steps)


def _pick(table: Tensor, columns: Tensor) -> Tensor:
    return ops.take_along_axis(table, columns[:, None], axis=1)[:, 0]
