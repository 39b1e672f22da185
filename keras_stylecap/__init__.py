"""Accurate, varied captions for any photo, in a chosen style."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_stylecap.core.errors import (
    DataError,
    PhotoError,
    ServerBusyError,
    ServerError,
    StylecapError,
    UsageError,
)
from keras_stylecap.core.runtime import quietly, without_collecting

if TYPE_CHECKING:
    from keras_stylecap.api.captioner import Captioner
    from keras_stylecap.api.detector import Detector
    from keras_stylecap.api.explanation import Explanation
    from keras_stylecap.core.results import Caption, Region
    from keras_stylecap.data.bottom_up import read_bottom_up
    from keras_stylecap.evaluation.evaluate import evaluate
    from keras_stylecap.serving.client import Client
    from keras_stylecap.training.caption_data import CaptionData
    from keras_stylecap.training.finetuning.finetune import finetune
    from keras_stylecap.training.fit import fit
# `keras.saving.load_model` knows a class only once it is imported, which is cheap after Keras.
if TYPE_CHECKING or "keras" in sys.modules:
    from keras_stylecap.models.senti_attend import SentiAttend
    from keras_stylecap.models.style_seqcvae import StyleSeqCVAE
if TYPE_CHECKING or ("keras" in sys.modules and sys.modules.get("tensorflow")):
    from keras_stylecap.models.detector.attribute_detector import AttributeDetector

__all__ = [
    "AttributeDetector",
    "Caption",
    "CaptionData",
    "Captioner",
    "Client",
    "DataError",
    "Detector",
    "Explanation",
    "PhotoError",
    "Region",
    "SentiAttend",
    "ServerBusyError",
    "ServerError",
    "StyleSeqCVAE",
    "StylecapError",
    "UsageError",
    "evaluate",
    "finetune",
    "fit",
    "read_bottom_up",
]

# Imported on first use, so that `stylecap --help` does not wait for TensorFlow.
_MODULES = {
    "AttributeDetector": "models.detector.attribute_detector",
    "Caption": "core.results",
    "CaptionData": "training.caption_data",
    "Captioner": "api.captioner",
    "Client": "serving.client",
    "Detector": "api.detector",
    "Explanation": "api.explanation",
    "Region": "core.results",
    "SentiAttend": "models.senti_attend",
    "StyleSeqCVAE": "models.style_seqcvae",
    "evaluate": "evaluation.evaluate",
    "finetune": "training.finetuning.finetune",
    "fit": "training.fit",
    "read_bottom_up": "data.bottom_up",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = f"{__name__}.{_MODULES[name]}"
    if module in sys.modules:
        return getattr(import_module(module), name)
    with quietly(), without_collecting():
        return getattr(import_module(module), name)
