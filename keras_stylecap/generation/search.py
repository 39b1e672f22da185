"""The whole search, from features to tokens, as one function of tensors.

B photos, D draws of the latents, T places, Z latent width.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.beam_search import beam_search
from keras_stylecap.generation.guidance import Guided, Stepper
from keras_stylecap.generation.prefixes import Decoded
from keras_stylecap.generation.sampling import forced, likeliest, nucleus, sample
from keras_stylecap.generation.search_settings import Method
from keras_stylecap.generation.word_rules import WordRules


class Plan(NamedTuple):
    """What shapes the compiled code."""

    method: Method
    draws: int  # Of the latents, for each photo; 0 for a model that has none.
    width: int  # Beams or samples, for each draw.
    max_words: int
    neutral: int | None
    guided: bool
    by_distance: bool

    @property
    def rows(self) -> int:
        """For each photo."""
        return max(self.draws, 1) * self.width


def search(
    model: Stepper,
    inputs: Mapping[str, Tensor],
    rules: WordRules,
    numbers: Mapping[str, Tensor],
    plan: Plan,
) -> Decoded:
    """`numbers` has the settings, `noise` [B, D, T + 1, Z] for latents and `uniforms` to sample."""
    rules = rules._replace(
        repetition_penalty=numbers["repetition_penalty"], strength=numbers["strength"]
    )
    if plan.neutral is not None:
        styles = rules.bias.shape[0] - 1
        own, neutral = ops.one_hot(inputs["style"], styles), ops.one_hot(plan.neutral, styles)
        inputs = {**inputs, "style_weights": neutral + numbers["strength"] * (own - neutral)}
        if plan.guided:
            model = Guided(model, neutral, numbers["guidance"])
    if not plan.draws:
        return _decode(model, inputs, inputs["style"], rules, numbers, plan)

    # The beams of one draw share its latents, or the search would pick the noise that suits it.
    noisy = {**inputs, "noise": ops.repeat(numbers["noise"], plan.width, axis=1)}
    found = _decode(model, noisy, ops.repeat(inputs["style"], plan.draws), rules, numbers, plan)
    tokens, scores, ended = (
        ops.reshape(part[:, 0], (-1, plan.draws, *part.shape[2:])) for part in found[:3]
    )
    # Scores under different latents do not compare, so all are scored again at the prior's mean.
    condition, state = model.begin(inputs, plan.draws)
    again = sample(
        partial(model.step, condition),
        state,
        inputs["style"],
        rules._replace(constraints=None),
        plan.draws,
        plan.max_words,
        numbers["length_penalty"],
        forced(ops.reshape(tokens, (-1, plan.max_words))),
    )
    return Decoded(tokens, ops.where(ended, again.scores, scores), ended, found.steps)


def _decode(
    model: Stepper,
    inputs: Mapping[str, Tensor],
    styles: Tensor,
    rules: WordRules,
    numbers: Mapping[str, Tensor],
    plan: Plan,
) -> Decoded:
    condition, state = model.begin(inputs, plan.rows)
    step = partial(model.step, condition)
    shared = (step, state, styles, rules, plan.width, plan.max_words, numbers["length_penalty"])
    if plan.method == "beam":
        return beam_search(*shared, plan.by_distance, best_only=plan.draws > 0)
    if plan.method == "greedy":
        return sample(*shared, likeliest)
    return sample(*shared, nucleus(numbers["uniforms"], numbers["temperature"], numbers["top_p"]))
