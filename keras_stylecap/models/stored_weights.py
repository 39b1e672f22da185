"""A model's weights as a safetensors file."""

from pathlib import Path

import keras
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

LOAD_ERRORS = (OSError, SafetensorError, TypeError, ValueError)


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """`layer/weight` for each weight. These names are part of the formats."""
    names = {id(weight): weight.name for weight in model.weights}
    for layer in model.layers:
        is_model = isinstance(layer, keras.Model)
        own = named_weights(layer) if is_model else {w.name: w for w in layer.weights}
        names |= {id(weight): f"{layer.name}/{name}" for name, weight in own.items()}
    return {names[id(weight)]: weight for weight in model.weights}


def weights_as_bytes(model: keras.Model, dtype: str = "float16") -> bytes:
    return save({name: w.numpy().astype(dtype) for name, w in named_weights(model).items()})


def load_weights(model: keras.Model, path: Path) -> None:
    """Raises one of `LOAD_ERRORS` if the file does not fit the model."""
    stored, weights = load_file(path), named_weights(model)
    if odd := set(stored) ^ set(weights):
        raise ValueError(f"config and weights disagree on {', '.join(sorted(odd))}")
    for name, weight in weights.items():
        if stored[name].shape != tuple(weight.shape):
            raise ValueError(f"{name} does not fit the config and the vocabulary")
        weight.assign(stored[name].astype("float32"))
