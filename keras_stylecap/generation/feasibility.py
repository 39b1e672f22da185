"""Whether any caption can keep both the constraints and the word rules."""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_processor import START_STATE, ConstraintProcessor
from keras_stylecap.generation.constraint_table import blocked_phrases
from keras_stylecap.generation.constraints import Constraints, quoted
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import FORBIDDEN, WordRules
from keras_stylecap.graph_ops import distinct, first_error, is_among, is_first, loop
from keras_stylecap.text.vocabulary import END


def fewest_words(rules: WordRules, table: ConstraintProcessor) -> Tensor:
    """The length of the shortest such caption, or NEVER, by breadth-first search over both."""
    is_usable = ~table.avoided & (tf.range(tf.size(table.avoided)) != END)
    kinds, columns = rules.kind[is_usable], table.column[is_usable]
    # Words with the same transitions in both state machines need trying only once.
    is_move = is_first(kinds * tf.shape(table.next_state)[1] + columns)
    rule_moves = tf.gather(rules.next_state, kinds[is_move], axis=1)
    table_moves = tf.gather(table.next_state, columns[is_move], axis=1)
    can_end = rules.next_state[:, END] != FORBIDDEN
    can_end |= rules.lacks_only_marker & (rules.strength[0] < 1)
    table_states = tf.size(table.distance)

    def is_reached(pairs: Tensor) -> Tensor:
        is_met = tf.gather(table.distance, pairs % table_states) == 0
        return tf.reduce_any(is_met & tf.gather(can_end, pairs // table_states))

    def expand(length: Tensor, frontier: Tensor, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        in_rules = tf.gather(rule_moves, frontier // table_states)
        in_table = tf.gather(table_moves, frontier % table_states)
        is_alive = (in_rules != FORBIDDEN) & (tf.gather(table.distance, in_table) < NEVER)
        pairs = distinct((in_rules * table_states + in_table)[is_alive])
        pairs = pairs[~is_among(seen, pairs)]
        return length + 1, pairs, tf.concat([seen, pairs], 0)

    start = rules.style[:1] * table_states + START_STATE
    length, frontier, _ = loop(
        lambda _, frontier, __: (tf.size(frontier) > 0) & ~is_reached(frontier),
        expand,
        0,
        start,
        start,
    )
    return tf.where(tf.size(frontier) > 0, length, NEVER)


def why_infeasible(
    constraints: Constraints,
    lookup: TokenLookup,
    rules: WordRules,
    style: Tensor,
    length: Tensor,
    most: Tensor,
) -> Tensor:
    """A message, or an empty string if `fewest_words` gave a `length` of at `most`."""
    blocked = blocked_phrases(constraints, lookup, rules)
    goal = tf.where(
        tf.size(blocked) > 0, "have " + quoted(blocked, " or "), "keep all these constraints"
    )
    reasons = ", because of the ban list, the style's own words or grammar."
    needs = " words to keep these constraints, and max_words is " + tf.as_string(most)
    return first_error(
        (length == NEVER, "No " + style + " caption can " + goal + reasons),
        (length > most, "A " + style + " caption needs " + tf.as_string(length) + needs + "."),
    )
