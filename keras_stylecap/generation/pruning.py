"""Which continuations a beam search keeps.

G searches, S beams in each, R = G * S rows, V words, N candidates of a search, L levels.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import IMPOSSIBLE, is_possible

LEVELS = 8
NEVER = 10_000  # The distance from a goal that cannot be reached.
_BLOCK = 32


@runtime_checkable
class Goal(Protocol):
    """A logits processor that a caption must satisfy before it ends."""

    @property
    def tracked(self) -> Tensor:
        """[A]: the only words that can bring a caption nearer, and then padding."""

    def distance_after(self, state: Any, words: Tensor) -> Tensor:
        """How many more words each row needs after each of its `words` [R, N]."""


class Continuations(NamedTuple):
    log_prob: Tensor  # [G, S]
    beam: Tensor  # [G, S], the beam that is continued
    word: Tensor  # [G, S]
    threshold: Tensor  # [G, 1], what an end token must reach to rank with the best continuations


def best_overall(totals: Tensor, beams: int) -> Continuations:
    """The likeliest continuations, by their log-probabilities `totals` [R, V]."""
    words = totals.shape[1]
    best, choice = _top_k(ops.reshape(totals, (-1, beams * words)), 2 * beams)
    threshold = ops.min(best, axis=1, keepdims=True)
    # Not a slice of `best`: XLA would then sort the whole vocabulary, at many times the cost.
    best, rank = ops.top_k(best, beams)
    choice = ops.take_along_axis(choice, rank, axis=1)
    return Continuations(best, choice // words, choice % words, threshold)


def _top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`ops.top_k` of [G, N], from the `k` best blocks alone. A maximum is far cheaper to take."""
    searches, length = values.shape
    if (blocks := -(-length // _BLOCK)) <= 4 * k:
        best, choice = ops.top_k(values, k)
        return best, choice
    values = ops.pad(
        values, ((0, 0), (0, blocks * _BLOCK - length)), constant_values=2 * IMPOSSIBLE
    )
    values = ops.reshape(values, (searches * blocks, _BLOCK))
    _, kept = ops.top_k(ops.reshape(ops.max(values, axis=1), (searches, blocks)), k)
    rows = kept + blocks * ops.arange(searches, dtype="int32")[:, None]
    best, choice = ops.top_k(ops.reshape(ops.take(values, rows, axis=0), (searches, -1)), k)
    return best, ops.take_along_axis(kept, choice // _BLOCK, axis=1) * _BLOCK + choice % _BLOCK


def best_at_each_distance(totals: Tensor, beams: int, goal: Goal, state: Any) -> Continuations:
    """Shares the beams evenly among the distances from the goal.

    A required word lowers a caption's score, so captions that put it off would otherwise win. This
    is Post and Vilar's dynamic beam allocation, whose cost does not grow with the number of states.
    """
    is_tracked = ops.any(
        ops.arange(totals.shape[1], dtype="int32")[:, None] == goal.tracked, axis=1
    )
    untracked = ops.where(is_tracked, IMPOSSIBLE, totals)
    log_probs, words = ops.top_k(untracked, min(beams, totals.shape[1]))
    tracked = ops.zeros_like(words[:, :1]) + goal.tracked
    log_probs = ops.concatenate([log_probs, ops.take(totals, goal.tracked, axis=1)], axis=1)
    words = ops.concatenate([words, tracked], axis=1)
    distances = goal.distance_after(state, words)

    per_beam = words.shape[1]
    log_probs, words, distances = (
        ops.reshape(x, (-1, beams * per_beam)) for x in (log_probs, words, distances)
    )
    nearest = ops.min(ops.where(is_possible(log_probs), distances, NEVER), axis=1, keepdims=True)
    level = ops.minimum(distances - nearest, LEVELS - 1)
    on_level = level[:, None] == ops.arange(LEVELS, dtype="int32")[:, None]  # [G, L, N]
    by_level = ops.where(on_level, log_probs[:, None], IMPOSSIBLE)
    best, choice = (
        ops.reshape(x, (-1, LEVELS, beams))
        for x in ops.top_k(ops.reshape(by_level, (-1, beams * per_beam)), beams)
    )
    threshold = ops.where(nearest == 0, ops.min(best, axis=2)[:, :1], IMPOSSIBLE)

    # Every level's best, then every level's second best, and so on, passing over the impossible.
    best, choice = (
        ops.reshape(ops.swapaxes(x, 1, 2), (-1, beams * LEVELS)) for x in (best, choice)
    )
    turn = ops.arange(beams * LEVELS, dtype="float32")
    _, dealt = ops.top_k(ops.where(is_possible(best), -turn, IMPOSSIBLE), beams)
    best, choice = (ops.take_along_axis(x, dealt, axis=1) for x in (best, choice))
    return Continuations(
        best, choice // per_beam, ops.take_along_axis(words, choice, axis=1), threshold
    )
