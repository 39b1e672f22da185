"""The options of one request, which an export knows only when the request comes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.search_settings import SearchSettings, StyleOptions

_RAMP = 0.2


@dataclass(frozen=True)
class SelectedOptions:
    """`choices[index]`, where `index` may be a tensor."""

    choices: Sequence[StyleOptions]
    index: Tensor = 0
    strength: Tensor = None  # In place of the choice's own.
    safe_style: Tensor = None  # Likewise. The search's plan stays, so nothing more is compiled.

    @property
    def style(self) -> Tensor:
        return self._asked_style if self.safe_style is None else self.safe_style

    @property
    def _asked_style(self) -> Tensor:
        return self._pick([choice.style for choice in self.choices])

    @property
    def places(self) -> int:
        """The width of tokens that fits every choice."""
        return max(choice.search.max_words for choice in self.choices)

    def for_photo(self, checksum: Tensor) -> "SelectedOptions":
        """Makes strength a dial.

        A caption tips from plain to styled over a narrow range of blends, which is much the same
        for all photos. So each photo has its own place on the dial, where it passes from 0 to 1.
        """
        asked, place = self.number("strength"), tf.cast(checksum % 1000, tf.float32) / 1000
        own = tf.clip_by_value((asked - place * (1 - _RAMP)) / _RAMP, 0, 0.99)
        return replace(self, strength=tf.where(asked < 1, own, 1))

    def number(self, name: str) -> Tensor:
        if name == "strength" and self.strength is not None:
            return self.strength
        value = self.setting(lambda search: float(getattr(search, name)))
        return tf.where(self.style == self._asked_style, value, 0) if name == "guidance" else value

    def setting(self, of: Callable[[SearchSettings], object]) -> Tensor:
        return self._pick([of(choice.search) for choice in self.choices])

    def _pick(self, values: list[object]) -> Tensor:
        return tf.constant(values[0]) if len(values) == 1 else tf.gather(values, self.index)
