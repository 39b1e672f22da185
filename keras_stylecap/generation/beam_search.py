"""Beam search with a finished set and a length penalty, in one loop.

B photos, G searches, S beams in each, R = G * S rows, T places, V words.
"""

from typing import Any

from keras import ops, tree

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
from keras_stylecap.generation.pruning import Goal, best_at_each_distance, best_overall
from keras_stylecap.text.vocabulary import END, PAD

_FREE_WORDS = 3  # A beam that would lose even if this many words cost nothing is given up.


def beam_search(
    step: StepFunction,
    state: Any,
    processors: Processors,
    rows_per_photo: int,
    max_words: int,
    length_penalty: Tensor,
    width: int,
    by_distance: bool = False,
    best_only: bool = False,
    settled: Tensor = None,
) -> Decoded:
    """Runs a search on each `width` rows of `state`, and gives its best captions, best first.

    A search none of whose captions ended gets its unfinished ones. `by_distance` shares the beams
    out by how far they are from the goal of the processor that has one. `best_only` stops as soon
    as the best caption is unlikely to be beaten. `length_penalty` is [B]. So is `settled`: the
    search stops once that many captions cannot be beaten. Default: all.
    """
    photos = length_penalty.shape[0]
    searches = photos * rows_per_photo // width
    length_penalty = by_row(length_penalty, searches)[:, None]
    first_row = ops.arange(searches, dtype="int32")[:, None] * width
    wanted = 1 if best_only else width if settled is None else by_row(settled, searches)[:, None]
    counts = ops.arange(width, dtype="int32") < wanted

    def by_search(rows: Tensor) -> Tensor:
        return ops.reshape(rows, (searches, width, *rows.shape[1:]))

    def is_running(position: Tensor, alive: Prefixes, scores: Tensor) -> Tensor:
        """[B]: whether any search of the photo could still improve."""
        likeliest = ops.max(by_search(alive.log_prob), axis=1, keepdims=True)
        # A log-probability only falls, so its best possible score is at the greatest length.
        length = position + _FREE_WORDS if best_only else max_words + 1
        to_beat = ops.min(ops.where(counts, scores, -IMPOSSIBLE), axis=1, keepdims=True)
        could_win = normalised(likeliest, length, length_penalty) > to_beat
        return ops.any(ops.reshape(could_win, (photos, -1)), axis=1)

    def any_running(position: Tensor, alive: Prefixes, scores: Tensor, *_: Any) -> Tensor:
        return (position <= max_words) & ops.any(is_running(position, alive, scores))

    def grow(position: Tensor, alive: Prefixes, scores: Tensor, done: Tensor, state: Any) -> Any:
        logits, state = step(alive.last, state)
        totals = alive.log_prob[:, None] + next_log_probs(logits, alive, position, processors)
        # A photo that is done stays as it is, however long its neighbours run.
        running = by_row(is_running(position, alive, scores), searches * width)
        totals = ops.where(running[:, None], totals, IMPOSSIBLE)
        growing = ops.where(ops.arange(totals.shape[1]) == END, IMPOSSIBLE, totals)
        if by_distance:
            pairs = zip(processors, alive.states, strict=True)
            [(goal, goal_state)] = [(p, s) for p, s in pairs if isinstance(p, Goal)]
            kept = best_at_each_distance(growing, width, goal, goal_state)
        else:
            kept = best_overall(growing, width)

        # An end must rank with the best continuations, or a short fragment ("a table topped")
        # would beat every whole caption of a busy photo.
        ending = by_search(totals[:, END])
        ending = ops.where(ending >= kept.threshold, ending, IMPOSSIBLE)
        ending = normalised(ending, position + 1, length_penalty)
        scores, best = ops.top_k(ops.concatenate([scores, ending], axis=1), width)
        candidates = ops.concatenate([done, by_search(alive.tokens)], axis=1)
        candidates = ops.reshape(candidates, (-1, max_words))
        done = ops.reshape(ops.take(candidates, 2 * first_row + best, axis=0), ops.shape(done))

        parents, words, log_prob = (
            ops.reshape(x, (-1,)) for x in (first_row + kept.beam, kept.word, kept.log_prob)
        )
        chosen, state = tree.map_structure(lambda x: ops.take(x, parents, axis=0), (alive, state))
        grown = extended(chosen, words, log_prob, position, processors)
        # The last step offers only the end token, so it must not touch the unfinished captions.
        alive = tree.map_structure(lambda a, b: ops.where(position < max_words, a, b), grown, alive)
        return position + 1, alive, scores, done, state

    alive = empty_prefixes(searches * width, max_words, processors)
    # Only one beam of a search starts alive, or all would grow the same words.
    is_first = ops.arange(searches * width, dtype="int32") % width == 0
    alive = alive._replace(log_prob=ops.where(is_first, alive.log_prob, IMPOSSIBLE))
    no_scores = ops.full((searches, width), IMPOSSIBLE, "float32")
    start = (ops.zeros((), "int32"), alive, no_scores, by_search(alive.tokens), state)
    steps, alive, scores, done, _ = ops.while_loop(any_running, grow, start)

    finished = is_possible(scores)
    cut_scores = normalised(by_search(alive.log_prob), max_words, length_penalty)
    scores = ops.where(finished[:, :1], scores, cut_scores)
    tokens = ops.where(finished[:, :1, None], done, by_search(alive.tokens))
    tokens = ops.where(is_possible(scores)[..., None], tokens, PAD)
    log_probs = normalised(scores, token_count(tokens, finished), -length_penalty)
    parts = (tokens, log_probs, scores, finished)
    return Decoded._make([*(ops.reshape(x, (photos, -1, *x.shape[2:])) for x in parts), steps])
