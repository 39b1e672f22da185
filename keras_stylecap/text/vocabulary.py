"""Words and their ids."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

PAD, START, END, UNKNOWN = range(4)
SPECIAL_TOKENS = ("<pad>", "<start>", "<end>", "<unk>")
# Words that stand for a caller's own text until a caption is written out: its subject, and names.
SUBJECT, *NAMES = PLACEHOLDERS = tuple(f"<name{index}>" for index in range(9))


class Vocabulary:
    """The four special tokens, then the words. `tokens[i]` has id `i`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.tokens = (*SPECIAL_TOKENS, *words)
        self._ids = {token: index for index, token in enumerate(self.tokens)}
        if len(self._ids) != len(self.tokens):
            raise ValueError("a word is listed twice in the vocabulary")

    @classmethod
    def from_captions(cls, captions: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        """Words seen `min_count` times or more, commonest first, whatever the captions' order."""
        counts = Counter(word for caption in captions for word in caption)
        kept = [word for word, count in counts.items() if count >= min_count]
        return cls(sorted(kept, key=lambda word: (-counts[word], word)))

    @property
    def words(self) -> tuple[str, ...]:
        return self.tokens[len(SPECIAL_TOKENS) :]

    def __len__(self) -> int:
        return len(self.tokens)

    def extended(self, words: Iterable[str]) -> "Vocabulary":
        """With the new ones among `words` last, so that no id changes."""
        return Vocabulary(dict.fromkeys([*self.words, *words]))

    def mask(self, tokens: Collection[str], in_hyphenated: bool = False) -> np.ndarray:
        """True at the id of each of `tokens` and, if asked, of hyphenated words with one."""
        found = np.array([token in tokens for token in self.tokens])
        if in_hyphenated:
            found |= [
                "-" in x and any(part in tokens for part in x.split("-")) for x in self.tokens
            ]
        return found

    def encode(self, words: Iterable[str]) -> list[int]:
        """Ids between a start and an end token."""
        return [START, *(self._ids.get(word, UNKNOWN) for word in words), END]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The words among `ids`, without special tokens."""
        return [self.tokens[index] for index in ids if index >= len(SPECIAL_TOKENS)]
