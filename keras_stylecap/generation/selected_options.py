"""The options of one request, which an export knows only when the request comes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.search_settings import SearchSettings, StyleOptions


@dataclass(frozen=True)
class SelectedOptions:
    """`choices[index]`, where `index` may be a tensor."""

    choices: Sequence[StyleOptions]
    index: Tensor = 0

    @property
    def style(self) -> Tensor:
        return self._pick([choice.style for choice in self.choices])

    @property
    def places(self) -> int:
        """The width of tokens that fits every choice."""
        return max(choice.search.max_words for choice in self.choices)

    def number(self, name: str) -> Tensor:
        return self.setting(lambda search: float(getattr(search, name)))

    def setting(self, of: Callable[[SearchSettings], object]) -> Tensor:
        return self._pick([of(choice.search) for choice in self.choices])

    def _pick(self, values: list[object]) -> Tensor:
        return tf.gather(values, self.index)
