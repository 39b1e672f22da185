"""The precisions that SigLIP's image tower runs in. It imports no TensorFlow."""

from pathlib import Path
from typing import Literal, get_args

from keras_stylecap.core.errors import UsageError
from keras_stylecap.vision.encoder_spec import EncoderSpec

Precision = Literal["float32", "bfloat16", "int8"]
ExportPrecision = Literal["float32", "bfloat16"]  # int8 runs in LiteRT, and so in no SavedModel.

_PROCESSOR = Path("/proc/cpuinfo")


def has_vnni() -> bool:
    """Whether the processor has x86's instructions for products of 8-bit integers."""
    flags = _PROCESSOR.read_text().split() if _PROCESSOR.exists() else []
    return "avx512_vnni" in flags or "avx_vnni" in flags


def check_precision(
    encoder: EncoderSpec | None, precision: object, fast: bool = False, kinds: object = Precision
) -> None:
    if precision not in (None, *get_args(kinds)):
        raise UsageError(f"precision is {precision!r}. Choose from {', '.join(get_args(kinds))}.")
    if fast and precision not in (None, "int8"):
        raise UsageError(f"fast goes with precision int8, not {precision}.")
    if (fast or precision not in (None, "float32")) and not (encoder and encoder.is_siglip):
        asked = "fast" if fast else precision
        raise UsageError(f"{asked} needs a model on SigLIP, such as the shipped ones.")
