"""Keeps out of training what a search would never be allowed to write."""

from collections.abc import Sequence

from keras_stylecap.generation.word_rules import FORBIDDEN, compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.text.vocabulary import Vocabulary


def are_allowed(texts: Sequence[str]) -> list[bool]:
    """False for a banned word, a guess at a person's origin, a wrong article or a cut-off end."""
    captions = [tokenize(text) for text in texts]
    vocabulary = Vocabulary.from_captions(captions, min_count=1)
    rules = compile_rules(vocabulary, BanList.load(), [StyleWords()])
    next_state, kind = rules.next_state.tolist(), rules.kind.tolist()

    def is_allowed(words: list[str]) -> bool:
        state = 0
        for token in vocabulary.encode(words)[1:]:
            if (state := next_state[state][kind[token]]) == FORBIDDEN:
                return False
        return True

    return [is_allowed(words) for words in captions]
