"""Captions under construction, and what may follow them.

R rows, T places, V words.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_table import START_STATE, ConstraintTable
from keras_stylecap.generation.word_rules import FORBIDDEN, WordRules
from keras_stylecap.text.vocabulary import END, PAD, START

# Finite, so that sums and differences of impossible scores are never NaN.
IMPOSSIBLE = -1e9

# Maps the last tokens [R] and a model's state, a nest of [R, ...], to logits [R, V] and a state.
StepFunction = Callable[[Tensor, Any], tuple[Tensor, Any]]


class Prefixes(NamedTuple):
    tokens: Tensor  # [R, T], without the start token
    last: Tensor  # [R]
    rule_state: Tensor  # [R]
    constraint_state: Tensor  # [R]
    log_prob: Tensor  # [R]


class Decoded(NamedTuple):
    """S captions for each of B photos. A place that no caption fills has only padding."""

    tokens: Tensor  # [B, S, T], words and then padding
    scores: Tensor  # [B, S]
    ended: Tensor  # [B, S], false where the length limit cut the caption
    steps: Tensor  # [], how many times the loop ran


def empty_prefixes(styles: Tensor, samples: int, max_words: int) -> Prefixes:
    rule_state = ops.repeat(ops.cast(styles, "int32"), samples)
    zeros = ops.zeros_like(rule_state)
    tokens = ops.tile(zeros[:, None], (1, max_words)) + PAD
    log_prob = ops.cast(zeros, "float32")
    return Prefixes(tokens, zeros + START, rule_state, zeros + START_STATE, log_prob)


def next_log_probs(
    logits: Tensor, prefixes: Prefixes, position: Tensor, rules: WordRules
) -> Tensor:
    """The model's log-probabilities [R, V], with IMPOSSIBLE for what may not come next."""
    is_end = ops.arange(logits.shape[-1]) == END
    places_left = prefixes.tokens.shape[1] - position
    unmarked_end = ops.take(rules.lacks_only_marker, prefixes.rule_state)[:, None] & is_end
    allowed = ops.take(rules.next_state, prefixes.rule_state, axis=0) != FORBIDDEN
    allowed |= unmarked_end & (rules.strength < 1)
    allowed &= (places_left > 0) | is_end
    if rules.constraints is not None:
        allowed &= _can_be_kept(rules.constraints, prefixes.constraint_state, places_left, is_end)
    bias = ops.take(rules.bias, ops.take(rules.bias_row, prefixes.rule_state), axis=0)
    log_probs = ops.log_softmax(ops.cast(logits, "float32") + rules.strength * bias)
    log_probs += ops.where(unmarked_end, ops.log(ops.maximum(1 - rules.strength, 1e-9)), 0)
    log_probs -= _repetition_costs(prefixes.tokens, position, rules)
    return ops.where(allowed & is_possible(log_probs), log_probs, IMPOSSIBLE)


def extended(
    prefixes: Prefixes, words: Tensor, log_prob: Tensor, position: Tensor, rules: WordRules
) -> Prefixes:
    """Each row with its word at `position`."""
    here = ops.arange(prefixes.tokens.shape[1]) == position
    tokens = ops.where(here, words[:, None], prefixes.tokens)
    rule_state = ops.maximum(_entries(rules.next_state, prefixes.rule_state, words), 0)
    constraint_state = prefixes.constraint_state
    if (table := rules.constraints) is not None:
        columns = ops.take(table.column, words)
        constraint_state = _entries(table.next_state, constraint_state, columns)
    return Prefixes(tokens, words, rule_state, constraint_state, log_prob)


def trimmed(tokens: Tensor, rules: WordRules) -> Tensor:
    """Pads over whatever follows the last word that a caption can end on."""
    places = ops.arange(tokens.shape[-1])
    last = ops.max(ops.where(ops.take(rules.can_end, tokens), places, -1), axis=-1, keepdims=True)
    return ops.where(places <= last, tokens, PAD)


def normalised(log_prob: Tensor, length: Tensor, length_penalty: Tensor) -> Tensor:
    """`log_prob / length ** length_penalty`, where the length counts the end token."""
    score = log_prob / ops.power(ops.cast(length, "float32"), length_penalty)
    return ops.where(is_possible(log_prob), score, IMPOSSIBLE)


def is_possible(score: Tensor) -> Tensor:
    return score > IMPOSSIBLE / 2


def _entries(table: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return ops.take(ops.reshape(table, (-1,)), rows * table.shape[1] + columns)


def _can_be_kept(
    table: ConstraintTable, states: Tensor, places_left: Tensor, is_end: Tensor
) -> Tensor:
    """[R, V]: the words that leave room to meet the constraints, and the end once they are met."""
    in_time = ops.take(table.distance, ops.take(table.next_state, states, axis=0)) < places_left
    is_met = ops.take(table.distance, states)[:, None] == 0
    return ops.where(is_end, is_met, ops.take(in_time, table.column, axis=1) & ~table.avoided)


def _repetition_costs(tokens: Tensor, position: Tensor, rules: WordRules) -> Tensor:
    """[R, V]: what it costs to use an earlier word again. A stutter is impossible."""
    rows, places = ops.shape(tokens)[0], tokens.shape[1]
    ago = position - ops.arange(places)
    last, second_last = (
        ops.sum(ops.where(ago == distance, tokens, 0), axis=1, keepdims=True) for distance in (1, 2)
    )
    before, two_before = (ops.pad(tokens, ((0, 0), (gap, 0)))[:, :places] for gap in (1, 2))
    content = ops.take(rules.is_content, tokens)
    same_pair = before == last
    stutter = (
        (ago == 1)  # "dog dog"
        | (same_pair & (ago == 2))  # "in a in a"
        | (same_pair & content & ops.take(rules.is_content, last))  # "red shirt ... red shirt"
        | (same_pair & (two_before == second_last))  # "in the snow ... in the snow"
        | ((ago == 2) & ops.take(rules.is_and, last))  # "red and red"
        | (  # "a sink and a sink"
            (ago == 3) & ops.take(rules.is_and, second_last) & ops.take(rules.is_article, last)
        )
    )
    row = ops.zeros_like(tokens) + ops.arange(rows, dtype="int32")[:, None]
    indices = ops.reshape(ops.stack([row, tokens], axis=-1), (-1, 2))
    costs = ops.cast(content, "float32") * rules.repetition_penalty
    costs = ops.where(stutter & (ago > 0), -IMPOSSIBLE, costs)
    return ops.scatter(indices, ops.reshape(costs, (-1,)), (rows, rules.can_end.shape[0]))
