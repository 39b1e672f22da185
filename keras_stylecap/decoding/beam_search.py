"""Beam search with a finished set and a length penalty, in one loop.

B photos, S beams, R = B * S rows, T places, V words.
"""

from typing import Any

from keras import ops, tree

from keras_stylecap.decoding.prefixes import (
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
from keras_stylecap.decoding.word_rules import WordRules
from keras_stylecap.tensor import Tensor
from keras_stylecap.text.vocabulary import END, PAD


def beam_search(
    step: StepFunction,
    state: Any,
    styles: Tensor,
    rules: WordRules,
    width: int,
    max_words: int,
    length_penalty: Tensor,
) -> Decoded:
    """The `width` best captions of each photo, best first. `state` has `width` rows a photo.

    A photo none of whose captions ended gets its unfinished ones.
    """
    vocabulary_size = rules.next_state.shape[1]
    photos = ops.shape(styles)[0]
    first_row = ops.arange(photos, dtype="int32")[:, None] * width

    def by_photo(rows: Tensor) -> Tensor:
        return ops.reshape(rows, (photos, width, *rows.shape[1:]))

    def could_improve(position: Tensor, alive: Prefixes, scores: Tensor, *_: Any) -> Tensor:
        # A log-probability only falls, so its best possible score is at the greatest length.
        bound = normalised(by_photo(alive.log_prob)[:, 0], max_words + 1, length_penalty)
        return (position <= max_words) & ops.any(bound > scores[:, -1])

    def grow(position: Tensor, alive: Prefixes, scores: Tensor, done: Tensor, state: Any) -> Any:
        logits, state = step(alive.last, state)
        totals = alive.log_prob[:, None] + next_log_probs(logits, alive, position, rules)

        growing = ops.where(ops.arange(vocabulary_size) == END, IMPOSSIBLE, totals)
        best, choice = ops.top_k(ops.reshape(growing, (photos, width * vocabulary_size)), 2 * width)

        # An end must rank with the best continuations, or a short stump ("a table topped") would
        # beat every whole caption of a busy photo.
        ending = by_photo(totals[:, END])
        ending = ops.where(ending >= ops.min(best, axis=1, keepdims=True), ending, IMPOSSIBLE)
        ending = normalised(ending, position + 1, length_penalty)
        scores, kept = ops.top_k(ops.concatenate([scores, ending], axis=1), width)
        candidates = ops.concatenate([done, by_photo(alive.tokens)], axis=1)
        candidates = ops.reshape(candidates, (-1, max_words))
        done = ops.reshape(ops.take(candidates, 2 * first_row + kept, axis=0), ops.shape(done))

        # Not a slice of `best`: XLA would then sort the whole vocabulary, at many times the cost.
        best, rank = ops.top_k(best, width)
        choice = ops.take_along_axis(choice, rank, axis=1)
        parents = ops.reshape(first_row + choice // vocabulary_size, (-1,))
        chosen, state = tree.map_structure(lambda x: ops.take(x, parents, axis=0), (alive, state))
        words = ops.reshape(choice % vocabulary_size, (-1,))
        grown = extended(chosen, words, ops.reshape(best, (-1,)), position, rules)
        # The last step only offers the end token, so it must leave the unfinished captions be.
        alive = tree.map_structure(lambda a, b: ops.where(position < max_words, a, b), grown, alive)
        return position + 1, alive, scores, done, state

    alive = empty_prefixes(styles, width, max_words)
    # Only one beam of a photo starts alive, or all would grow the same words.
    is_first = ops.arange(photos * width, dtype="int32") % width == 0
    alive = alive._replace(log_prob=ops.where(is_first, alive.log_prob, IMPOSSIBLE))
    no_scores = ops.zeros_like(by_photo(alive.log_prob)) + IMPOSSIBLE
    start = (ops.zeros((), "int32"), alive, no_scores, by_photo(alive.tokens), state)
    steps, alive, scores, done, _ = ops.while_loop(could_improve, grow, start)

    any_ended = is_possible(scores[:, :1])
    cut_scores = normalised(by_photo(alive.log_prob), max_words, length_penalty)
    tokens = ops.where(any_ended[..., None], done, by_photo(trimmed(alive.tokens, rules)))
    ended = is_possible(scores)
    scores = ops.where(any_ended, scores, cut_scores)
    return Decoded(ops.where(is_possible(scores)[..., None], tokens, PAD), scores, ended, steps)
