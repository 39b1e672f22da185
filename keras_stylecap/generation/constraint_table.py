"""Compiles constraints into a deterministic state machine, whose tensors have fixed shapes.

Q states, A tracked words, V words.
"""

from typing import NamedTuple

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import MAX_PHRASE_WORDS, Constraints, Phrase
from keras_stylecap.text.vocabulary import PAD, Vocabulary

MAX_STATES = 2048
START_STATE, BROKEN_STATE = 0, 1
NEVER = 10_000


class ConstraintTable(NamedTuple):
    next_state: Tensor  # [Q, 1 + A]; column 0 stands for every word that is not tracked
    distance: Tensor  # [Q], the fewest words that meet the constraints from there, or NEVER
    column: Tensor  # [V]
    tracked: Tensor  # [A], word ids and then padding
    avoided: Tensor  # [V]


class _State(NamedTuple):
    met: frozenset[int]  # Indices into `include`; all of them, once enough are met.
    begun: Phrase  # The longest ending of the caption that begins a phrase still watched for.


def compile_constraints(constraints: Constraints, vocabulary: Vocabulary) -> ConstraintTable:
    words = sorted({word for phrase in constraints.tracked for word in phrase})
    next_state = np.full((MAX_STATES, 1 + MAX_PHRASE_WORDS), BROKEN_STATE, "int32")
    distance = np.full(MAX_STATES, NEVER, "int32")
    machine = _Machine(constraints)
    states: list[_State | None] = [_State(frozenset(), ()), None]
    numbers = {state: number for number, state in enumerate(states)}
    for number, state in enumerate(states):  # The list grows as new states are reached.
        if state is None:
            continue
        if len(state.met) >= constraints.at_least:
            distance[number] = 0
        for column, word in enumerate(["", *words]):
            target = machine.advance(state, word)
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            next_state[number, column] = numbers[target]
        if len(states) > MAX_STATES:
            raise UsageError("These constraints combine in too many ways. Ask for fewer phrases.")
    while (shorter := distance[next_state].min(axis=1) + 1)[distance > shorter].size:
        distance = np.minimum(distance, shorter)

    ids = vocabulary.encode(words)[1:-1]
    columns = np.zeros(len(vocabulary), "int32")
    columns[ids] = np.arange(1, 1 + len(ids))
    avoided = [
        any((part,) in constraints.avoid for part in (token, *token.split("-")))
        for token in vocabulary.tokens
    ]
    tracked = np.array(ids + [PAD] * (MAX_PHRASE_WORDS - len(ids)), "int32")
    return ConstraintTable(next_state, distance, columns, tracked, np.array(avoided))


class _Machine:
    """Aho and Corasick's matcher: a failed match falls back to its longest ending that lives."""

    def __init__(self, constraints: Constraints) -> None:
        self.constraints = constraints
        self.everything = frozenset(range(len(constraints.include)))
        self._beginnings: dict[frozenset[int], set[Phrase]] = {}

    def advance(self, state: _State, word: str) -> _State | None:
        """None where `word` completes an avoided phrase."""
        seen = (*state.begun, word)
        endings = [seen[start:] for start in range(len(seen) + 1)]
        if not self.constraints.avoid.isdisjoint(endings):
            return None
        include = enumerate(self.constraints.include)
        met = state.met | {index for index, choices in include if not choices.isdisjoint(endings)}
        if len(met) >= self.constraints.at_least:
            met = self.everything
        beginnings = self._watched_beginnings(met)
        return _State(met, next(ending for ending in endings if ending in beginnings))

    def _watched_beginnings(self, met: frozenset[int]) -> set[Phrase]:
        if met not in self._beginnings:
            unmet = (self.constraints.include[index] for index in self.everything - met)
            phrases = self.constraints.avoid.union(*unmet)
            self._beginnings[met] = {(), *(p[:end] for p in phrases for end in range(len(p)))}
        return self._beginnings[met]
