"""The whole search, from a model's inputs to tokens, as one function of tensors.

B photos, D draws of the latents, R rows, T places, Z latent width.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.beam_search import beam_search
from keras_stylecap.generation.guidance import GuidedModel, StepModel
from keras_stylecap.generation.prefixes import Decoded, Processors
from keras_stylecap.generation.sampling import forced, likeliest, nucleus, sample
from keras_stylecap.generation.search_settings import Method


class SearchPlan(NamedTuple):
    """The static settings of a search. Each new plan is compiled once."""

    method: Method
    draws: int  # Of the latents, for each photo; 0 for a model that has none.
    width: int  # Beams or samples, for each draw.
    max_words: int
    neutral: int | None  # The style that strength blends with, and guidance pushes away from.
    guided: bool
    by_distance: bool  # Shares the beams out by their distance from a processor's goal.
    voice: int = 0  # Which of a decoder's models writes.
    words: int = 0  # How many are on the shortlist, with a model that copies.

    @property
    def rows(self) -> int:
        """For each photo."""
        return max(self.draws, 1) * self.width


class SearchParameters(NamedTuple):
    """What can change with no new compilation. Each is [B], except the noise."""

    style: Tensor
    strength: Tensor
    guidance: Tensor
    length_penalty: Tensor
    temperature: Tensor
    top_p: Tensor
    noise: Tensor = None  # [B, D, T + 1, Z], for a plan with draws
    uniforms: Tensor = None  # [R, T + 1], for a plan that samples
    settled: Tensor = None  # How many of a beam search's best must be final. Default: all.


def search(
    model: Any,
    inputs: Mapping[str, Tensor],
    processors: Processors,
    parameters: SearchParameters,
    plan: SearchPlan,
) -> Decoded:
    """One caption for each draw of the latents or, with no draws, `plan.width` captions."""
    inputs = {**inputs, "style": parameters.style}
    if plan.neutral is not None:
        inputs["style_weights"] = style_weights(
            model, parameters.style, plan.neutral, parameters.strength
        )
        if plan.guided:
            neutral = ops.one_hot(plan.neutral, model.num_styles)
            model = GuidedModel(model, neutral, parameters.guidance)
    if not plan.draws:
        return _decode(model, inputs, processors, parameters, plan)

    # The beams of one draw share its latents, or the search would pick the noise that suits it.
    noisy = {**inputs, "noise": ops.repeat(parameters.noise, plan.width, axis=1)}
    found = _decode(model, noisy, processors, parameters, plan)
    tokens, log_probs, scores, finished = (part[:, :: plan.width] for part in found[:4])
    # Scores under different latents do not compare, so all are scored again at the prior's mean.
    condition, state = model.begin(inputs, plan.draws)
    again = sample(
        partial(model.step, condition),
        state,
        processors,
        plan.draws,
        plan.max_words,
        parameters.length_penalty,
        forced(ops.reshape(tokens, (-1, plan.max_words))),
    )
    log_probs = ops.where(finished, again.log_probs, log_probs)
    scores = ops.where(finished, again.scores, scores)
    return Decoded(tokens, log_probs, scores, finished, found.steps)


def style_weights(model: Any, style: Tensor, neutral: int, strength: Tensor) -> Tensor:
    """[B, styles]: each photo's `style` blended with the neutral one."""
    own, plain = (ops.one_hot(index, model.num_styles) for index in (style, neutral))
    return plain + strength[:, None] * (own - plain)


def _decode(
    model: StepModel,
    inputs: Mapping[str, Tensor],
    processors: Processors,
    parameters: SearchParameters,
    plan: SearchPlan,
) -> Decoded:
    """All of a photo's rows: draw by draw, and best first within a beam search."""
    condition, state = model.begin(inputs, plan.rows)
    step = partial(model.step, condition)
    shared = (step, state, processors, plan.rows, plan.max_words, parameters.length_penalty)
    if plan.method == "beam":
        return beam_search(
            *shared, plan.width, plan.by_distance, plan.draws > 0, parameters.settled
        )
    if plan.method == "greedy":
        return sample(*shared, likeliest)
    return sample(*shared, nucleus(parameters.uniforms, parameters.temperature, parameters.top_p))
