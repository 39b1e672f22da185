"""Accurate, varied captions for any photo, in a chosen style."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_stylecap.errors import DataError, PhotoError, StylecapError, UsageError

if TYPE_CHECKING:
    from keras_stylecap.captioner import Caption, Captioner
# `keras.saving.load_model` knows a class only once it is imported, which is cheap after Keras.
if TYPE_CHECKING or "keras" in sys.modules:
    from keras_stylecap.models.senti_attend import SentiAttend
    from keras_stylecap.models.style_seqcvae import StyleSeqCVAE

__all__ = [
    "Caption",
    "Captioner",
    "DataError",
    "PhotoError",
    "SentiAttend",
    "StyleSeqCVAE",
    "StylecapError",
    "UsageError",
]

# Imported on first use, so that `stylecap --help` does not wait for TensorFlow.
_MODULES = {
    "Caption": "captioner",
    "Captioner": "captioner",
    "SentiAttend": "models.senti_attend",
    "StyleSeqCVAE": "models.style_seqcvae",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
