"""Makes a style stronger by pushing each word's probability away from the neutral style's.

The likeliest caption in a style such as humorous is a plain one, because there are a thousand
jokes and only a few ways to state the facts.
"""

from collections.abc import Mapping
from typing import Any, Protocol

from keras import ops, tree

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.logits_processor import by_row


class StepModel(Protocol):
    """What a search needs of a model."""

    def begin(self, inputs: Mapping[str, Tensor], samples: int) -> tuple[Any, Any]: ...

    def step(self, condition: Any, tokens: Tensor, state: Any) -> tuple[Tensor, Any]: ...


class GuidedModel:
    """A `StepModel` whose logits are `styled + guidance * (styled - neutral)`.

    `neutral` holds the `style_weights` of the neutral style, and `guidance` a value for each photo.
    """

    def __init__(self, model: StepModel, neutral: Tensor, guidance: Tensor) -> None:
        self.model = model
        self.neutral = neutral
        self.guidance = guidance

    def begin(self, inputs: Mapping[str, Tensor], samples: int) -> tuple[Any, Any]:
        plain = {**inputs, "style_weights": ops.zeros_like(inputs["style_weights"]) + self.neutral}
        condition, state = self.model.begin(_joined(dict(inputs), plain), samples)
        return condition, _halves(state)

    def step(self, condition: Any, tokens: Tensor, state: Any) -> tuple[Tensor, Any]:
        logits, state = self.model.step(condition, _joined(tokens, tokens), _joined(*state))
        styled, plain = _halves(logits)
        guidance = by_row(self.guidance, tokens.shape[0])[:, None]
        return styled + guidance * (styled - plain), _halves(state)


def _joined(first: Any, second: Any) -> Any:
    """Both styles run as one batch, so the weights are read once."""
    return tree.map_structure(lambda a, b: ops.concatenate([a, b]), first, second)


def _halves(both: Any) -> tuple[Any, Any]:
    return (
        tree.map_structure(lambda x: ops.split(x, 2)[0], both),
        tree.map_structure(lambda x: ops.split(x, 2)[1], both),
    )
