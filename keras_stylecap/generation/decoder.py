"""Runs a search over a model's step, compiled with XLA."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

import keras
import numpy as np
from keras import ops, tree

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_table import START_STATE, ConstraintTable
from keras_stylecap.generation.guidance import Stepper
from keras_stylecap.generation.prefixes import Decoded
from keras_stylecap.generation.search import Plan, search
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.word_rules import WordRules

NUMBERS = ("length_penalty", "temperature", "top_p", "guidance", "repetition_penalty", "strength")
# Beams that have yet to include a word need room beside those that have.
_WIDENING, _LEAST_WIDE = 3, 8


class Draws(Protocol):
    """NumPy's generator is one."""

    def standard_normal(self, size: Any, dtype: Any) -> Tensor: ...

    def random(self, size: Any, dtype: Any) -> Tensor: ...


class Decoder:
    """Compiles once for each `Plan`, with and without constraints.

    Styles, seeds, the constraints' words and the other settings are tensors, and compile nothing.

    Args:
        neutral: The index of the neutral style, without which there is no guidance or strength.
    """

    def __init__(
        self, model: Stepper, rules: WordRules, jit_compile: bool = True, neutral: int | None = None
    ) -> None:
        self.rules = _tensors(rules)
        self.neutral = neutral
        self.latent_dim: int = getattr(model, "latent_dim", 0)
        self._search = _compiled(model) if jit_compile else partial(search, model)

    def __call__(
        self,
        inputs: Mapping[str, np.ndarray],
        settings: SearchSettings,
        n: int = 1,
        rng: Draws | None = None,
        constraints: ConstraintTable | None = None,
    ) -> Decoded:
        """Candidates for each photo of `inputs`.

        There is one for each draw of the latents. With no latent, or no diversity, there are at
        least `n`, or the one greedy caption.
        """
        by_distance = constraints is not None and bool(constraints.distance[START_STATE])
        plan = self.plan(inputs["style"], settings, n, by_distance)
        numbers = {name: np.asarray(getattr(settings, name), "float32") for name in NUMBERS}
        diversity = np.float32(settings.diversity)
        numbers |= self.noise(plan, len(inputs["style"]), diversity, rng or np.random.default_rng())
        rules = self.rules._replace(constraints=_tensors(constraints))
        found = self._search(_tensors(dict(inputs)), rules, _tensors(numbers), plan)
        return Decoded(*map(ops.convert_to_numpy, found))

    def is_random(self, settings: SearchSettings) -> bool:
        return settings.method == "sample" or bool(self.latent_dim and settings.diversity)

    def noise(self, plan: Plan, photos: int, diversity: Tensor, rng: Draws) -> dict[str, Tensor]:
        """The random part of a search's `numbers`."""
        drawn, steps = {}, plan.max_words + 1
        if plan.draws:
            shape = (photos, plan.draws, steps, self.latent_dim)
            drawn["noise"] = rng.standard_normal(shape, "float32") * diversity
        if plan.method == "sample":
            drawn["uniforms"] = rng.random((photos * plan.rows, steps), "float32")
        return drawn

    def plan(self, styles: np.ndarray, settings: SearchSettings, n: int, by_distance: bool) -> Plan:
        draws = settings.draws if self.latent_dim and settings.diversity else 0
        wanted = 1 if draws else n
        widths = {"greedy": 1, "beam": max(wanted, settings.beam_width), "sample": wanted}
        width = widths[settings.method]
        return Plan(
            method=settings.method,
            draws=draws,
            width=max(_WIDENING * width, _LEAST_WIDE) if by_distance else width,
            max_words=settings.max_words,
            neutral=self.neutral,
            guided=bool(
                settings.guidance and self.neutral is not None and any(styles != self.neutral)
            ),
            by_distance=by_distance,
        )


def _tensors(arrays: Any) -> Any:
    return tree.map_structure(lambda x: x if x is None else ops.convert_to_tensor(x), arrays)


def _compiled(model: Stepper) -> Callable[..., Decoded]:
    backend = keras.backend.backend()
    if backend == "tensorflow":
        import tensorflow as tf

        compiled: Callable[..., Decoded]
        compiled = tf.function(partial(search, model), jit_compile=True, autograph=False)
        return compiled
    if backend != "jax":
        return partial(search, model)
    import jax

    # The weights are arguments, or JAX would freeze their values into the compiled code.
    weights = getattr(model, "weights", [])

    @partial(jax.jit, static_argnums=4)
    def run(values: list[Any], *arguments: Any) -> Decoded:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return search(model, *arguments)

    return lambda *arguments: run([weight.value for weight in weights], *arguments)
