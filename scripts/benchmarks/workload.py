"""The models and inputs that are timed. Their weights and features are random."""

from typing import Any, NamedTuple

import keras
import numpy as np

from keras_stylecap import SentiAttend, StyleSeqCVAE
from keras_stylecap.text.vocabulary import END, PAD, SPECIAL_TOKENS, START

STYLES, STEPS, CAPTIONS_OF_A_PHOTO = 3, 20, 5
# How many of Flickr8k's training captions have 1 word, 2 words, and so on to 20 or more.
_COUNTS = "0 15 126 346 862 1958 2537 2927 3318 3320 3132 2778 2320 1848 1329 977 662 513 365 667"
_LENGTHS = np.array(_COUNTS.split(), float)
_LENGTHS /= _LENGTHS.sum()


class Size(NamedTuple):
    """The defaults, and the models' own, are the papers'."""

    words: int = 10_000
    regions: int = 36
    depth: int = 2_048
    photos: int = 30
    settings: tuple[tuple[str, int], ...] = ()

    def model(self, model_class: type[SentiAttend] | type[StyleSeqCVAE]) -> Any:
        keras.utils.set_random_seed(0)
        model = model_class(self.words, STYLES, self.depth, **dict(self.settings))
        for weight in model.trainable_weights:
            if "bias" in weight.name:  # A zero would hide a missing term from the comparison.
                weight.assign(keras.random.normal(weight.shape, stddev=0.1))
        return model

    def batch_by_photo(self) -> dict[str, np.ndarray]:
        """Five captions of each photo, padded to the longest."""
        rng, shape = np.random.default_rng(0), (self.photos, CAPTIONS_OF_A_PHOTO)
        return self._batch(rng, 1 + rng.choice(len(_LENGTHS), shape, p=_LENGTHS))

    def batch_by_length(self) -> dict[str, np.ndarray]:
        """As the fit scripts make them: captions of different photos, here of the mean length."""
        mean = round(np.arange(1, len(_LENGTHS) + 1) @ _LENGTHS)
        lengths = np.full(self.photos * CAPTIONS_OF_A_PHOTO, mean)
        return self._batch(np.random.default_rng(0), lengths)

    def _batch(self, rng: np.random.Generator, lengths: np.ndarray) -> dict[str, np.ndarray]:
        tokens = np.full((*lengths.shape, lengths.max() + 2), PAD, "int32")
        for row, length in np.ndenumerate(lengths):
            words = rng.integers(len(SPECIAL_TOKENS), self.words, length)
            tokens[row][: length + 2] = START, *words, END
        return {
            "regions": rng.standard_normal((len(tokens), self.regions, self.depth), "float32"),
            "style": rng.integers(STYLES, size=len(tokens), dtype="int32"),
            "tokens": tokens,
        }
