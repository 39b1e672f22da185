"""Plans a search and compiles it with XLA, on TensorFlow or on JAX."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import keras
from keras import ops, tree

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.copying import CopyingModel
from keras_stylecap.generation.guidance import StepModel
from keras_stylecap.generation.prefixes import Decoded, Processors
from keras_stylecap.generation.search import SearchParameters, SearchPlan, search
from keras_stylecap.generation.search_settings import SearchSettings, StyleOptions
from keras_stylecap.generation.shortlist import Shortlist

# With words to include the beam is wider, since it is split by distance from the goal.
_WIDENING, _LEAST_WIDE = 3, 8


class Decoder:
    """Compiles once for each `SearchPlan` and list of processor types, when it is first used.

    Args:
        neutral: The index of the neutral style, without which there is no guidance or strength.
        voices: Further models, each with the styles that it writes in the first one's place.
    """

    def __init__(
        self,
        model: StepModel,
        neutral: int | None = None,
        jit_compile: bool = True,
        voices: Sequence[tuple[StepModel, Sequence[int]]] = (),
    ) -> None:
        self.neutral, self.voice_count = neutral, 1 + len(voices)
        self.voice_of = {style: 1 + i for i, (_, own) in enumerate(voices) for style in own}
        self.latent_dim: int = getattr(model, "latent_dim", 0)
        self._models = [model, *(own for own, _ in voices)]
        self.compiled = _compiled(self._models, jit_compile)

    def __call__(
        self,
        inputs: Mapping[str, Tensor],
        processors: Processors,
        parameters: SearchParameters,
        plan: SearchPlan,
    ) -> Decoded:
        inputs, processors, parameters = as_tensors((dict(inputs), tuple(processors), parameters))
        if not isinstance(model := self._models[plan.voice], CopyingModel):
            return self.compiled(inputs, processors, parameters, plan)
        short = Shortlist(model.model.vocabulary_size, inputs, processors)
        plan = plan._replace(words=short.words.shape[0])
        found = self.compiled(short.inputs, short.processors, parameters, plan)
        return found._replace(tokens=ops.take(short.words, found.tokens))

    def is_random(self, settings: SearchSettings) -> bool:
        return settings.method == "sample" or bool(self.latent_dim and settings.diversity)

    def plan(self, options: StyleOptions, n: int = 1, includes: bool = False) -> SearchPlan:
        """The search for at least `n` captions, or one for each draw, or the one greedy caption.

        `includes` says whether there are words to include.
        """
        settings = options.search
        draws = settings.draws if self.latent_dim and settings.diversity else 0
        wanted = 1 if draws else n
        widths = {"greedy": 1, "beam": max(wanted, settings.beam_width), "sample": wanted}
        width, by_distance = widths[settings.method], includes and settings.method == "beam"
        return SearchPlan(
            method=settings.method,
            draws=draws,
            width=max(_WIDENING * width, _LEAST_WIDE) if by_distance else width,
            max_words=settings.max_words,
            neutral=self.neutral,
            guided=bool(settings.guidance and self.neutral not in (None, options.style)),
            by_distance=by_distance,
        )


def as_tensors(arrays: Any) -> Any:
    return tree.map_structure(lambda x: x if x is None else ops.convert_to_tensor(x), arrays)


def _compiled(models: Sequence[StepModel], jit_compile: bool) -> Callable[..., Decoded]:
    def run_plan(inputs: Any, processors: Any, parameters: Any, plan: SearchPlan) -> Decoded:
        model = models[plan.voice]
        if isinstance(model, CopyingModel):
            model = CopyingModel(model.model, plan.words)
        return search(model, inputs, processors, parameters, plan)

    backend = keras.backend.backend()
    if backend == "tensorflow":
        from keras_stylecap.tracing import TracedForAllCallers

        return TracedForAllCallers(run_plan, jit_compile)
    if backend != "jax" or not jit_compile:
        return run_plan
    import jax

    # The weights are arguments, or JAX would freeze their values into the compiled code.
    weights = [weight for model in models for weight in getattr(model, "weights", [])]

    @partial(jax.jit, static_argnums=4)
    def run(values: list[Any], *arguments: Any) -> Decoded:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return run_plan(*arguments)

    return lambda *arguments: run([weight.value for weight in weights], *arguments)
