"""Runs a search over a model's step, compiled with XLA."""

from collections.abc import Callable, Mapping
from functools import partial

import keras
import numpy as np
from keras import ops, tree

from keras_stylecap.decoding.beam_search import beam_search
from keras_stylecap.decoding.guidance import Guided, Stepper
from keras_stylecap.decoding.prefixes import Decoded
from keras_stylecap.decoding.sampling import likeliest, nucleus, sample
from keras_stylecap.decoding.search_settings import Method, SearchSettings
from keras_stylecap.decoding.word_rules import WordRules
from keras_stylecap.tensor import Tensor


class Decoder:
    """Compiles once for each method, number of rows and `max_words`, with and without guidance.

    Styles, seeds and the other settings are tensors, and compile nothing.

    Args:
        neutral: The index of the neutral style, without which there is no guidance.
    """

    def __init__(
        self, model: Stepper, rules: WordRules, jit_compile: bool = True, neutral: int | None = None
    ) -> None:
        self.rules = tree.map_structure(ops.convert_to_tensor, rules)
        self.neutral = neutral
        self._search: Callable[..., Decoded] = partial(search, model)
        if jit_compile and keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            self._search = tf.function(self._search, jit_compile=True, autograph=False)

    def __call__(
        self,
        inputs: Mapping[str, np.ndarray],
        settings: SearchSettings,
        n: int = 1,
        rng: np.random.Generator | None = None,
    ) -> Decoded:
        """At least `n` candidates for each photo of `inputs`, or the one greedy caption."""
        rows = {"greedy": 1, "beam": max(n, settings.beam_width), "sample": n}[settings.method]
        numbers = {
            name: np.asarray(getattr(settings, name), "float32")
            for name in ("length_penalty", "temperature", "top_p", "guidance", "repetition_penalty")
        }
        if settings.guidance and self.neutral is not None and any(inputs["style"] != self.neutral):
            numbers["neutral"] = np.asarray(self.neutral, "int32")
        if settings.method == "sample":
            shape = (len(inputs["style"]) * rows, settings.max_words + 1)
            numbers["uniforms"] = np.random.default_rng(rng).random(shape, "float32")
        inputs, numbers = tree.map_structure(ops.convert_to_tensor, (dict(inputs), numbers))
        found = self._search(inputs, self.rules, numbers, settings.method, rows, settings.max_words)
        return Decoded(*map(ops.convert_to_numpy, found))


def search(
    model: Stepper,
    inputs: Mapping[str, Tensor],
    rules: WordRules,
    numbers: Mapping[str, Tensor],
    method: Method,
    rows: int,
    max_words: int,
) -> Decoded:
    """The whole search, from features to tokens, as one function of tensors."""
    if "neutral" in numbers:
        model = Guided(model, numbers["neutral"], numbers["guidance"])
    rules = rules._replace(repetition_penalty=numbers["repetition_penalty"])
    condition, state = model.begin(inputs, rows)
    step = partial(model.step, condition)
    shared = (step, state, inputs["style"], rules, rows, max_words, numbers["length_penalty"])
    if method == "beam":
        return beam_search(*shared)
    if method == "greedy":
        return sample(*shared, likeliest)
    return sample(*shared, nucleus(numbers["uniforms"], numbers["temperature"], numbers["top_p"]))
