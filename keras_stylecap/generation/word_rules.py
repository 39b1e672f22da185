"""Compiles the ban list, the styles' words and some grammar into one state machine over words.

B photos, Q states, C kinds of word, V words.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row, lookup, mask, with_columns
from keras_stylecap.text import english
from keras_stylecap.text.ban_list import CHILDREN, PEOPLE, BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

FORBIDDEN = -1


class WordRules(NamedTuple):
    """A `LogitsProcessor`. State `i` is where a caption in style `i` starts."""

    next_state: Tensor  # [Q, C], or FORBIDDEN
    kind: Tensor  # [V]
    biases: Tensor  # [styles + 1, V]; the last row is zero
    bias_row: Tensor  # [Q], a style while its marker is owed, and then the last
    lacks_only_marker: Tensor  # [Q], true where a caption could end if it had its style's marker
    style: Tensor  # [B]
    strength: Tensor  # [B]. Below 1, ending without a marker only has a cost

    def only(self, words: Tensor) -> Self:
        return with_columns(self, words, "kind", "biases")

    def start(self, rows: int) -> Tensor:
        return by_row(self.style, rows)

    def bias(self, state: Tensor) -> Tensor:
        strength = by_row(self.strength, state.shape[0])[:, None]
        return strength * ops.take(self.biases, ops.take(self.bias_row, state), axis=0)

    def penalty(self, state: Tensor, tokens: Tensor, position: Tensor) -> Tensor:
        by_kind = mask(ops.take(self.next_state, state, axis=0) != FORBIDDEN)
        strength = by_row(self.strength, state.shape[0])[:, None]
        unmarked = ops.take(self.lacks_only_marker, state)[:, None] & (strength < 1)
        unmarked &= ops.arange(by_kind.shape[1]) == END
        by_kind = ops.where(unmarked, ops.log(ops.maximum(1 - strength, 1e-9)), by_kind)
        return ops.take(by_kind, self.kind, axis=1)

    def advance(self, state: Tensor, words: Tensor) -> Tensor:
        return ops.maximum(lookup(self.next_state, state, ops.take(self.kind, words)), 0)


def usable_words(rules: WordRules) -> Tensor:
    """[V]: those that a caption in the one style of `rules` may begin with."""
    return ops.take(_after_first(rules) != FORBIDDEN, rules.kind)


def markers(rules: WordRules) -> Tensor:
    """[V]: those that show the one style of `rules`."""
    after, owed = _after_first(rules), ops.take(rules.bias_row, rules.style)
    shows = (after != FORBIDDEN) & (ops.take(rules.bias_row, ops.maximum(after, 0)) != owed)
    return ops.take(shows, rules.kind)


def _after_first(rules: WordRules) -> Tensor:
    return ops.take(rules.next_state, rules.style, axis=0)[0]


class _Word(NamedTuple):
    """The properties of a word that the rules read. Words with equal ones share transitions."""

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
    shows, clashes = (
        _styles_by_word([getattr(x, n) for x in styles]) for n in ("markers", "clashes")
    )
    words = [_describe(word, ban_list, shows[word], clashes[word]) for word in vocabulary.words]
    kinds = {kind: index for index, kind in enumerate(dict.fromkeys(words))}
    states = [
        _State(style, style_owed=any(style in kind.shows and not kind.banned for kind in kinds))
        for style in range(len(styles))
    ]
    numbers = {state: number for number, state in enumerate(states)}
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
        rows.append(np.concatenate([special, targets]))

    # Each special token is a kind of its own, numbered as its id.
    special_kinds = len(SPECIAL_TOKENS)
    bias = [[s.bias.get(token, 0) for token in vocabulary.tokens] for s in (*styles, StyleWords())]
    return WordRules(
        next_state=np.array(rows, "int32"),
        kind=np.array([*range(special_kinds), *(special_kinds + kinds[w] for w in words)], "int32"),
        biases=np.array(bias, "float32"),
        bias_row=np.array([s.style if s.style_owed else len(styles) for s in states], "int32"),
        lacks_only_marker=np.array([s.can_end and s.style_owed for s in states]),
        style=np.zeros(1, "int32"),
        strength=np.ones(1, "float32"),
    )


def _styles_by_word(lists: Sequence[Sequence[str]]) -> dict[str, frozenset[int]]:
    found: dict[str, frozenset[int]] = defaultdict(frozenset)
    for style, words in enumerate(lists):
        for word in words:
            found[word] |= {style}
    return found


def _describe(
    word: str, ban_list: BanList, shows: frozenset[int], clashes: frozenset[int]
) -> _Word:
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
        shows=shows,
        clashes=clashes,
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
