"""Whether any caption can keep both the constraints and the word rules."""

import numpy as np

from keras_stylecap.generation.constraint_table import NEVER, START_STATE, ConstraintTable
from keras_stylecap.generation.word_rules import FORBIDDEN, WordRules
from keras_stylecap.text.vocabulary import END, SPECIAL_TOKENS


def fewest_words(
    rules: WordRules, table: ConstraintTable, style: int, needs_marker: bool
) -> int | None:
    """The length of the shortest such caption, by breadth-first search over both machines."""
    usable = np.flatnonzero(~table.avoided)[len(SPECIAL_TOKENS) :]
    both = np.vstack([rules.next_state[:, usable], table.column[usable]])
    words = usable[list({kind.tobytes(): i for i, kind in enumerate(both.T)}.values())]
    rule_moves, table_moves = rules.next_state[:, words], table.next_state[:, table.column[words]]
    can_end = (rules.next_state[:, END] != FORBIDDEN) | (
        rules.lacks_only_marker & (not needs_marker)
    )

    seen = np.zeros((len(rule_moves), len(table_moves)), bool)
    rule_states, table_states = np.array([style]), np.array([START_STATE])
    length = 0
    while len(rule_states):
        if np.any(can_end[rule_states] & (table.distance[table_states] == 0)):
            return length
        rule_states, table_states = rule_moves[rule_states], table_moves[table_states]
        alive = (rule_states != FORBIDDEN) & (table.distance[table_states] < NEVER)
        reached = np.zeros_like(seen)
        reached[rule_states[alive], table_states[alive]] = True
        rule_states, table_states = np.nonzero(reached & ~seen)
        seen |= reached
        length += 1
    return None
