"""The type of a Keras backend's tensor, which Keras does not name."""

from typing import Any, TypeAlias

Tensor: TypeAlias = Any
