"""A model's weights as a safetensors file."""

import logging
from pathlib import Path

import keras
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

LOAD_ERRORS = (OSError, SafetensorError, TypeError, ValueError)

logger = logging.getLogger(__name__)


def named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    """`layer/variable` for each weight and seed state. These names are part of the formats."""
    names = {id(variable): variable.name for variable in model.variables}
    for layer in model.layers:
        is_model = isinstance(layer, keras.Model)
        own = named_variables(layer) if is_model else {v.name: v for v in layer.variables}
        names |= {id(variable): f"{layer.name}/{name}" for name, variable in own.items()}
    return {names[id(variable)]: variable for variable in model.variables}


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    weights = {id(weight) for weight in model.weights}
    return {name: v for name, v in named_variables(model).items() if id(v) in weights}


def copy_weights(source: keras.Model, target: keras.Model) -> None:
    """Those whose names are in both, as between a class and its subclass."""
    given = named_weights(source)
    for name, weight in named_weights(target).items():
        if name in given:
            weight.assign(given[name].numpy())


def warn_of_subclass(subclass: type, stored_as: type) -> None:
    logger.warning(
        "%s is validated and saved as a plain %s, without its own code and layers.",
        subclass.__name__,
        stored_as.__name__,
    )


def weights_as_bytes(model: keras.Model, dtype: str = "float16") -> bytes:
    return save({name: w.numpy().astype(dtype) for name, w in named_weights(model).items()})


def load_weights(model: keras.Model, path: Path) -> None:
    """Raises one of `LOAD_ERRORS` if the file is damaged or does not fit the model."""
    stored, weights = load_file(path), named_weights(model)
    if odd := set(stored) ^ set(weights):
        raise ValueError(f"config and weights disagree on {', '.join(sorted(odd))}")
    for name, weight in weights.items():
        if stored[name].shape != tuple(weight.shape):
            raise ValueError(f"{name} does not fit the config and the vocabulary")
        values = stored[name].astype("float32")
        # A broken copy leaves such bytes. No training takes a matrix from random values to zeros.
        is_matrix = weight.trainable and values.ndim > 1
        if np.isnan(values).any() or (is_matrix and not values.any() and weight.numpy().any()):
            raise ValueError(f"{name} is all zeros, or has values that are not numbers")
        weight.assign(values)
