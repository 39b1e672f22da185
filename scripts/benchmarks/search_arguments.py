"""What a `Decoder` is given for one photo, made without TensorFlow."""

import numpy as np

from keras_stylecap.generation.logits_processor import LogitsProcessor
from keras_stylecap.generation.repetition_penalty import RepetitionPenalty
from keras_stylecap.generation.search import SearchParameters
from keras_stylecap.generation.search_settings import StyleOptions
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.text.vocabulary import Vocabulary


def search_arguments(
    vocabulary: Vocabulary, rules: WordRules, options: StyleOptions
) -> tuple[list[LogitsProcessor], SearchParameters]:
    """The pipeline's processors, and its parameters but for the noise."""

    def number(name: str) -> np.ndarray:
        return np.array([getattr(options.search, name)], "float32")

    style = np.array([options.style], "int32")
    names = ("strength", "guidance", "length_penalty", "temperature", "top_p")
    repetition = RepetitionPenalty.of(vocabulary)._replace(cost=number("repetition_penalty"))
    rules = rules._replace(style=style, strength=number("strength"))
    return [rules, repetition], SearchParameters(style, *map(number, names))
