"""Compiles the ban list, the styles' words and some grammar into one state machine over words.

Q states, V words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_table import ConstraintTable
from keras_stylecap.text import english
from keras_stylecap.text.ban_list import CHILDREN, PEOPLE, BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

FORBIDDEN = -1


class WordRules(NamedTuple):
    """What a search may say next. State `i` is where a caption in style `i` starts."""

    next_state: Tensor  # [Q, V], or FORBIDDEN
    bias: Tensor  # [styles + 1, V], added to the logits; the last row is zero
    bias_row: Tensor  # [Q]
    lacks_only_marker: Tensor  # [Q], true where a caption could end if it had its style's marker
    can_end: Tensor  # [V], false for "a", "with" and their like
    is_content: Tensor  # [V], false for function words
    is_and: Tensor  # [V]
    is_article: Tensor  # [V]
    repetition_penalty: Tensor = 0.0  # [], for each earlier use of a content word
    strength: Tensor = 1.0  # [], of the style. Below 1, ending without a marker only has a cost
    constraints: ConstraintTable | None = None

    def allow(self, style: int, ids: Sequence[int]) -> bool:
        """Whether a caption in `style` may begin with these words."""
        state = style
        for word in ids:
            state = self.next_state[state, word]
            if state == FORBIDDEN:
                return False
        return True


class _Word(NamedTuple):
    """All that the rules ask of a word. Words that agree in it share their transitions."""

    banned: bool
    not_of_people: bool
    not_near_children: bool
    person: bool
    child: bool
    copula: bool
    ends_noun_phrase: bool
    can_end: bool
    article: str  # "a" or "an" if it is one.
    takes_article: str
    shows: frozenset[int]  # Styles.
    clashes: frozenset[int]


class _State(NamedTuple):
    style: int
    style_owed: bool
    can_end: bool = False
    article: str = ""
    no_person: bool = False  # "a dirty little ..."
    after_person: bool = False  # "a boy ..."
    describing_person: bool = False  # "a boy is ..."
    has_child: bool = False
    no_child: bool = False


def compile_rules(
    vocabulary: Vocabulary, ban_list: BanList, styles: Sequence[StyleWords]
) -> WordRules:
    """Rules under which a caption in a style that has markers must use one of them."""
    words = [_describe(word, ban_list, styles) for word in vocabulary.words]
    kinds = {kind: index for index, kind in enumerate(dict.fromkeys(words))}
    states = [
        _State(style, style_owed=any(style in kind.shows and not kind.banned for kind in kinds))
        for style in range(len(styles))
    ]
    numbers = {state: number for number, state in enumerate(states)}
    kind_of_word = [kinds[word] for word in words]
    rows = []
    for number, state in enumerate(states):  # The list grows as new states are reached.
        targets = []
        for kind in kinds:
            target = _advance(state, kind)
            if target is not None and target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            targets.append(FORBIDDEN if target is None else numbers[target])
        special = np.full(len(SPECIAL_TOKENS), FORBIDDEN)
        if state.can_end and not state.style_owed:
            special[END] = number
        rows.append(np.concatenate([special, np.take(targets, kind_of_word)]))

    is_word = np.arange(len(vocabulary)) >= len(SPECIAL_TOKENS)

    def among(group: frozenset[str]) -> np.ndarray:
        return np.array([token in group for token in vocabulary.tokens])

    bias = [[s.bias.get(token, 0) for token in vocabulary.tokens] for s in (*styles, StyleWords())]
    return WordRules(
        next_state=np.array(rows, "int32"),
        bias=np.array(bias, "float32"),
        bias_row=np.array([s.style if s.style_owed else len(styles) for s in states], "int32"),
        lacks_only_marker=np.array([s.can_end and s.style_owed for s in states]),
        can_end=is_word & ~among(english.DANGLING),
        is_content=is_word & ~among(english.FUNCTION_WORDS),
        is_and=among(frozenset(["and"])),
        is_article=among(english.ARTICLES),
    )


def _describe(word: str, ban_list: BanList, styles: Sequence[StyleWords]) -> _Word:
    parts = {word, *word.split("-")}
    return _Word(
        banned=not ban_list.anywhere.isdisjoint(parts),
        not_of_people=not ban_list.of_people.isdisjoint(parts),
        not_near_children=not ban_list.near_children.isdisjoint(parts),
        person=word in PEOPLE,
        child=word in CHILDREN,
        copula=word in english.COPULAS,
        ends_noun_phrase=word in english.FUNCTION_WORDS and word != "and",
        can_end=word not in english.DANGLING,
        article=word if word in ("a", "an") else "",
        takes_article=english.article_for(word),
        shows=frozenset(i for i, style in enumerate(styles) if word in style.markers),
        clashes=frozenset(i for i, style in enumerate(styles) if word in style.clashes),
    )


def _advance(state: _State, word: _Word) -> _State | None:
    if (
        word.banned
        or state.style in word.clashes
        or state.article not in ("", word.takes_article)
        or (state.no_person and word.person)
        or (state.describing_person and word.not_of_people)
        or (state.has_child and word.not_near_children)
        or (state.no_child and word.child)
    ):
        return None
    return _State(
        style=state.style,
        style_owed=state.style_owed and state.style not in word.shows,
        can_end=word.can_end,
        article=word.article,
        no_person=word.not_of_people or (state.no_person and not word.ends_noun_phrase),
        after_person=word.person,
        describing_person=word.copula and (state.after_person or state.describing_person),
        has_child=state.has_child or word.child,
        no_child=state.no_child or word.not_near_children,
    )
