"""Beam search with a finished set and a length penalty, in one loop.

G searches, S beams in each, R = G * S rows, T places, V words.
"""

from typing import Any

from keras import ops, tree

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.prefixes import (
    IMPOSSIBLE,
    Decoded,
    Prefixes,
    StepFunction,
    empty_prefixes,
    extended,
    is_possible,
    next_log_probs,
    normalised,
    trimmed,
)
from keras_stylecap.generation.pruning import best_at_each_distance, best_overall
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.text.vocabulary import END, PAD

_FREE_WORDS = 3  # A beam that would lose even if this many words cost nothing is given up.


def beam_search(
    step: StepFunction,
    state: Any,
    styles: Tensor,
    rules: WordRules,
    width: int,
    max_words: int,
    length_penalty: Tensor,
    by_distance: bool = False,
    best_only: bool = False,
) -> Decoded:
    """The `width` best captions of each search, best first. `state` has `width` rows a search.

    A search none of whose captions ended gets its unfinished ones. `by_distance` shares the beams
    out by how far they are from including what `rules.constraints` wants. `best_only` stops
    as soon as the best caption is unlikely to be beaten.
    """
    searches = ops.shape(styles)[0]
    first_row = ops.arange(searches, dtype="int32")[:, None] * width
    is_end = ops.arange(rules.next_state.shape[1]) == END

    def by_search(rows: Tensor) -> Tensor:
        return ops.reshape(rows, (searches, width, *rows.shape[1:]))

    def could_improve(position: Tensor, alive: Prefixes, scores: Tensor, *_: Any) -> Tensor:
        likeliest = ops.max(by_search(alive.log_prob), axis=1)
        # A log-probability only falls, so its best possible score is at the greatest length.
        length = position + _FREE_WORDS if best_only else max_words + 1
        bound = normalised(likeliest, length, length_penalty)
        return (position <= max_words) & ops.any(bound > scores[:, 0 if best_only else -1])

    def grow(position: Tensor, alive: Prefixes, scores: Tensor, done: Tensor, state: Any) -> Any:
        logits, state = step(alive.last, state)
        totals = alive.log_prob[:, None] + next_log_probs(logits, alive, position, rules)
        growing = ops.where(is_end, IMPOSSIBLE, totals)
        if by_distance and rules.constraints is not None:
            kept = best_at_each_distance(growing, width, alive.constraint_state, rules.constraints)
        else:
            kept = best_overall(growing, width)

        # An end must rank with the best continuations, or a short stump ("a table topped") would
        # beat every whole caption of a busy photo.
        ending = by_search(totals[:, END])
        ending = ops.where(ending >= kept.bar, ending, IMPOSSIBLE)
        ending = normalised(ending, position + 1, length_penalty)
        scores, best = ops.top_k(ops.concatenate([scores, ending], axis=1), width)
        candidates = ops.concatenate([done, by_search(alive.tokens)], axis=1)
        candidates = ops.reshape(candidates, (-1, max_words))
        done = ops.reshape(ops.take(candidates, 2 * first_row + best, axis=0), ops.shape(done))

        parents, words, log_prob = (
            ops.reshape(x, (-1,)) for x in (first_row + kept.beam, kept.word, kept.log_prob)
        )
        chosen, state = tree.map_structure(lambda x: ops.take(x, parents, axis=0), (alive, state))
        grown = extended(chosen, words, log_prob, position, rules)
        # The last step only offers the end token, so it must leave the unfinished captions be.
        alive = tree.map_structure(lambda a, b: ops.where(position < max_words, a, b), grown, alive)
        return position + 1, alive, scores, done, state

    alive = empty_prefixes(styles, width, max_words)
    # Only one beam of a search starts alive, or all would grow the same words.
    is_first = ops.arange(searches * width, dtype="int32") % width == 0
    alive = alive._replace(log_prob=ops.where(is_first, alive.log_prob, IMPOSSIBLE))
    no_scores = ops.zeros_like(by_search(alive.log_prob)) + IMPOSSIBLE
    start = (ops.zeros((), "int32"), alive, no_scores, by_search(alive.tokens), state)
    steps, alive, scores, done, _ = ops.while_loop(could_improve, grow, start)

    any_ended = is_possible(scores[:, :1])
    cut_scores = normalised(by_search(alive.log_prob), max_words, length_penalty)
    tokens = ops.where(any_ended[..., None], done, by_search(trimmed(alive.tokens, rules)))
    ended = is_possible(scores)
    scores = ops.where(any_ended, scores, cut_scores)
    return Decoded(ops.where(is_possible(scores)[..., None], tokens, PAD), scores, ended, steps)
