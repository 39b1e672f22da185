"""Our SigLIP 2 image tower against that of `transformers`, on the published weights."""

from collections.abc import Callable
from functools import cache

import numpy as np
import tensorflow as tf
import torch
from transformers import SiglipVisionModel, logging

from benchmarks.flops import count_flops
from benchmarks.timing import GRAPH, OURS, TORCH, Race, check_same, race
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.precision import Precision
from keras_stylecap.vision.siglip import IMAGE_SIZE

SPEC, BATCH = EncoderSpec().pinned(), 8
PIXELS = np.random.default_rng(0).integers(256, size=(BATCH, *[IMAGE_SIZE] * 2, 3), dtype="uint8")


def encode(repeats: int) -> Race:
    compiled = ImageEncoder(SPEC, jit_compile=True).forward
    graph, theirs = ImageEncoder(SPEC).forward, _theirs(torch.float32)
    rivals = {
        OURS: lambda: compiled(PIXELS)[0].numpy(),
        GRAPH: lambda: graph(PIXELS)[0].numpy(),
        TORCH: theirs,
    }
    result = race(f"SigLIP 2, {BATCH} photos", rivals, repeats, _flops())
    for ours, expected in zip(compiled(PIXELS), theirs(), strict=True):
        check_same("features", ours, expected.reshape(ours.shape))
    return result


def encode_in(precision: Precision, repeats: int) -> Race:
    """Against PyTorch's bfloat16. The tests compare these features with float32's."""
    ours = ImageEncoder(SPEC, precision=precision).forward
    rivals = {OURS: lambda: np.asarray(ours(PIXELS)[0]), TORCH: _theirs(torch.bfloat16)}
    return race(f"The same in {precision}, with PyTorch in bfloat16", rivals, repeats, _flops())


def _theirs(dtype: torch.dtype) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    logging.set_verbosity_error()  # It lists the text tower's weights as unused.
    # By default it asks for a package of downloaded kernels, which the extra does not install.
    rival = SiglipVisionModel.from_pretrained(
        SPEC.name, revision=SPEC.revision, dtype=dtype, use_kernels=False
    ).eval()

    def run() -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            found = rival((torch.tensor(PIXELS).permute(0, 3, 1, 2) / 127.5 - 1).to(dtype))
        return found.last_hidden_state.float().numpy(), found.pooler_output.float().numpy()

    return run


@cache
def _flops() -> float:
    tower = ImageEncoder(SPEC).forward.python_function  # type: ignore[attr-defined]
    return count_flops(lambda: tower(tf.constant(PIXELS)))
