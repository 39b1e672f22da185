"""Compiles constraints into a state machine, as in Aho-Corasick string matching.

A state is a subset of the K items, and one of the N prefixes of the phrases. Each tracked word is
spelled as one letter, so that phrases can be cut and compared as strings.

P phrases of at most L words, C columns.
"""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraints import MAX_PHRASE_WORDS, Constraints
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import FORBIDDEN, WordRules
from keras_stylecap.graph_ops import (
    count,
    distinct,
    index_in,
    loop,
    pad_or_cut,
    split_all,
    traced_for_any_size,
)
from keras_stylecap.text.vocabulary import PAD

_LEAST_STATES = 2048
_COLUMNS = 1 + MAX_PHRASE_WORDS
_LETTERS = [chr(ord("0") + column) for column in range(_COLUMNS)]


def compile_constraints(
    constraints: Constraints, vocabulary: TokenLookup, rules: WordRules
) -> ConstraintProcessor:
    """For the one style of `rules`. If they cannot be met, the start's `distance` is NEVER."""
    items, choices = tf.size(constraints.include), tf.strings.split(constraints.include, "|")
    avoided, avoided_phrases = vocabulary.matching(constraints.avoid), constraints.avoided_phrases
    item = tf.cast(choices.value_rowids(), tf.int32)
    item = tf.concat([item, tf.fill(tf.shape(avoided_phrases), items)], 0)
    phrases = tf.concat([choices.values, avoided_phrases], 0)
    is_real = phrases != ""
    ids, item = vocabulary.ids(phrases[is_real]), item[is_real]
    # Drops forbidden choices, which would make the distance to the goal look too short.
    is_open = follows_rules(rules, ids) & ~tf.reduce_any(tf.gather(avoided, ids), 1)
    ids, item = (x[is_open | (item == items)] for x in (ids, item))

    tracked = distinct(ids[ids != PAD])
    column = index_in(tracked, tf.range(avoided.shape[0])) + 1
    letters = tf.constant(_LETTERS)[: 1 + tf.size(tracked)]
    spelled = tf.where(ids == PAD, "", tf.gather(letters, tf.gather(column, ids)))
    next_node, completed = _matcher(tf.strings.reduce_join(spelled, 1), item, items + 1, letters)

    nodes, subsets = tf.shape(next_node)[0], 2**items
    met = tf.bitwise.bitwise_or(tf.range(subsets)[:, None, None], completed)
    broken = subsets * nodes  # An avoided phrase sets the bit above those of the items.
    next_state = tf.where(met < subsets, met * nodes + next_node, broken)
    next_state = tf.pad(
        tf.reshape(next_state, [broken, -1]), [[0, 1], [0, 0]], constant_values=broken
    )
    subset = tf.range(broken + 1) // nodes
    items_met = tf.cast(tf.raw_ops.PopulationCount(x=subset), tf.int32)
    distance = _distances(next_state, (items_met >= constraints.at_least) & (subset < subsets))

    # Pads to one of a few sizes, since XLA compiles once for each shape.
    [room] = loop(lambda room: room <= broken, lambda room: (4 * room,), _LEAST_STATES)
    next_state = tf.pad(next_state, [[0, room - broken - 1], [0, _COLUMNS - tf.size(letters)]])
    return ConstraintProcessor(
        tf.ensure_shape(next_state, [None, _COLUMNS]),
        pad_or_cut(distance, room),
        tf.ensure_shape(column, avoided.shape),
        pad_or_cut(tracked, MAX_PHRASE_WORDS),
        avoided,
    )


def blocked_phrases(constraints: Constraints, vocabulary: TokenLookup, rules: WordRules) -> Tensor:
    """The phrases to include that the word rules do not allow."""
    phrases = distinct(split_all(constraints.include, "|"))
    return phrases[~follows_rules(rules, vocabulary.ids(phrases))]


def is_kept(table: ConstraintProcessor, tokens: Tensor) -> Tensor:
    """Whether each row of `tokens` meets the constraints."""
    return words_to_go(table, tokens) == 0


def words_to_go(table: ConstraintProcessor, tokens: Tensor) -> Tensor:
    """The fewest words that meet the constraints after each row of `tokens`, or NEVER."""
    states = table.start(tf.shape(tokens)[0])
    for words in tf.unstack(tokens, axis=1):
        states = table.advance(states, words)
    return tf.gather(table.distance, states)


@traced_for_any_size
def follows_rules(rules: WordRules, ids: Tensor) -> Tensor:
    """Whether a caption may begin with each row of `ids` [P, L]."""

    def advance(place: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        kinds = tf.gather(rules.kind, ids[:, place])
        moved = tf.gather_nd(rules.next_state, tf.stack([tf.maximum(states, 0), kinds], 1))
        return place + 1, tf.where((ids[:, place] == PAD) | (states == FORBIDDEN), states, moved)

    length, start = tf.shape(ids)[1], tf.fill(tf.shape(ids)[:1], rules.style[0])
    return loop(lambda place, _: place < length, advance, 0, start)[1] != FORBIDDEN


def _matcher(
    phrases: Tensor, item: Tensor, items: Tensor, letters: Tensor
) -> tuple[Tensor, Tensor]:
    """Each [N, C]: the prefix that a word leads to, and a bit for each item it completes."""
    lengths = tf.strings.length(phrases)
    cuts = tf.range(tf.reduce_max(tf.concat([lengths, [0]], 0)) + 2)
    begun = _substrings(phrases[:, None], 0, tf.minimum(cuts, lengths[:, None] - 1))
    nodes = distinct(tf.concat([[""], tf.reshape(begun, [-1])], 0))
    seen = (nodes[:, None] + letters)[..., None]
    endings = _substrings(seen, tf.minimum(cuts, tf.strings.length(seen)), -1)  # Longest first.

    as_nodes = index_in(nodes, endings)
    longest = count(tf.cumsum(tf.cast(as_nodes >= 0, tf.int32), 2) == 0, 2)
    kinds, kind = tf.unique(phrases)
    meets = tf.math.unsorted_segment_max(
        tf.one_hot(item, items, 1, 0), kind + 1, 1 + tf.size(kinds)
    )
    ended = tf.nn.relu(tf.reduce_max(tf.gather(meets, index_in(kinds, endings) + 1), 2))
    return tf.gather(as_nodes, longest, batch_dims=2), tf.reduce_sum(
        ended * 2 ** tf.range(items), 2
    )


def _substrings(texts: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    """`tf.strings.substr`, which broadcasts in few cases by itself."""
    shape = tf.shape(tf.strings.length(texts) + starts + lengths)
    flat = (tf.reshape(tf.broadcast_to(x, shape), [-1]) for x in (texts, starts, lengths))
    return tf.reshape(tf.strings.substr(*flat), shape)


def _distances(next_state: Tensor, is_met: Tensor) -> Tensor:
    def relax(_: Tensor, distance: Tensor) -> tuple[Tensor, Tensor]:
        shorter = tf.minimum(distance, tf.reduce_min(tf.gather(distance, next_state), 1) + 1)
        return tf.reduce_any(shorter < distance), shorter

    return loop(lambda changed, _: changed, relax, True, tf.where(is_met, 0, NEVER))[1]
