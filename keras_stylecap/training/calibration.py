"""Fits the weights of a preset's `confidence` on photos whose subjects are known."""

import re
from collections.abc import Sequence

import numpy as np

from keras_stylecap.data.record import Record
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.training.linear_probe import logistic_regression
from keras_stylecap.training.validation import Validator


def calibrate(validator: Validator, records: Sequence[Record]) -> tuple[float, ...] | None:
    """From each style's caption of the photos whose records have `names`."""
    pipeline, signs, is_right = validator.pipeline, [], []
    for photo, names in {record.photo: record.names for record in records if record.names}.items():
        features = validator.features(photo)
        for style in pipeline.styles:
            found = pipeline(features, validator.options(style))
            signs += list(pipeline.subject_signs(features, found.tokens).numpy())
            is_right += [names_subject(text, names) for text in pipeline.texts(found)]
    if not signs:
        return None
    weights = logistic_regression(np.array([signs]), np.array([is_right], "float32"))
    return tuple(round(weight, 3) for weight in weights[0].tolist())


def names_subject(text: str, names: Sequence[str]) -> bool:
    choices = "|".join(re.escape(detokenize(tokenize(name))) for name in names)
    return bool(re.search(rf"\b({choices})(e?s)?\b", text))
