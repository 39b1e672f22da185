"""Our SigLIP 2 image tower against that of `transformers`, on the published weights."""

import numpy as np
import tensorflow as tf
import torch
from transformers import SiglipVisionModel, logging

from benchmarks.flops import count_flops
from benchmarks.timing import GRAPH, OURS, TORCH, Race, check_same, race
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.siglip import IMAGE_SIZE

BATCH = 8


def encode(repeats: int) -> Race:
    spec = EncoderSpec().pinned()
    compiled = ImageEncoder(spec, jit_compile=True).forward
    tower = compiled.python_function  # type: ignore[attr-defined]
    graph = tf.function(tower, autograph=False)
    logging.set_verbosity_error()  # It lists the text tower's weights as unused.
    # By default it asks for a package of downloaded kernels, which the extra does not install.
    rival = SiglipVisionModel.from_pretrained(spec.name, revision=spec.revision, use_kernels=False)
    rival.eval()
    pixels = np.random.default_rng(0).integers(
        256, size=(BATCH, IMAGE_SIZE, IMAGE_SIZE, 3), dtype="uint8"
    )

    @torch.inference_mode()
    def theirs() -> tuple[np.ndarray, np.ndarray]:
        found = rival(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1)
        return found.last_hidden_state.numpy(), found.pooler_output.numpy()

    rivals = {
        OURS: lambda: compiled(pixels)[0].numpy(),
        GRAPH: lambda: graph(pixels)[0].numpy(),
        TORCH: theirs,
    }
    result = race(
        f"SigLIP 2, {BATCH} photos",
        rivals,
        repeats,
        count_flops(lambda: tower(tf.constant(pixels))),
    )
    for ours, expected in zip(compiled(pixels), theirs(), strict=True):
        check_same("features", ours, expected.reshape(ours.shape))
    return result
