"""SigLIP's two frozen towers, read straight from the published safetensors file.

B batch, N tokens, D width.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from keras import ops
from safetensors import safe_open

from keras_stylecap.core.hub import damaged, download_tensors
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.vision.encoder_spec import EncoderSpec

WIDTH = 768
HEADS = 12
LAYERS = 12
PATCH = 16
IMAGE_SIZE = 224
TEXT_LENGTH = 64
IMAGE_PREFIX, TEXT_PREFIX = "vision_model.", "text_model."
_SIDE = IMAGE_SIZE // PATCH


def image_checkpoint(spec: EncoderSpec) -> Path:
    """The image tower is a quarter of the published file."""
    return download_tensors(spec.name, spec.revision, IMAGE_PREFIX)


def stored_tensors(
    checkpoint: Path, prefix: str, only: str = ""
) -> Iterator[tuple[str, np.ndarray]]:
    """Under their published names without `prefix`, and with each kernel as [inputs, outputs]."""
    # Mapped, the whole file would count as the process's memory, beside the copies.
    with safe_open(checkpoint, "numpy", backend="pread") as stored:
        for key in stored.keys():  # noqa: SIM118 (not a dict)
            if key.startswith(prefix + only) and "token_embedding" not in key:
                name, tensor = key.removeprefix(prefix), stored.get_tensor(key)
                if tensor.ndim == 2 and not tensor[-1].any():  # As a broken copy leaves it.
                    raise damaged(checkpoint, f"{key} ends in zeros")
                yield from _keras_layout(name, tensor).items()


def stored_variables(
    checkpoint: Path, prefix: str, only: str = "", precision: str = "float32"
) -> dict[str, Tensor]:
    """`precision` is that of the transformer's dense layers."""

    def dtype(name: str) -> str:
        return precision if name.startswith("encoder.") and "norm" not in name else "float32"

    return {
        name: tf.Variable(tf.cast(values, dtype(name)), trainable=False)
        for name, values in stored_tensors(checkpoint, prefix, only)
    }


def _gelu(x: Tensor) -> Tensor:
    """Keras's takes a power, which is slow."""
    return 0.5 * x * (1.0 + ops.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


class _Tower:
    """A pre-norm transformer. The norms and the sums between its layers are always float32."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors, self.gelu = tensors, _gelu

    def _dense(self, x: Tensor, name: str) -> Tensor:
        kernel = self.tensors[f"{name}.weight"]
        flat = ops.reshape(tf.cast(x, kernel.dtype), (-1, x.shape[-1]))
        flat = ops.matmul(flat, kernel) + self.tensors[f"{name}.bias"]
        return ops.reshape(flat, (-1, *ops.shape(x)[1:-1], flat.shape[-1]))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(centred), axis=-1, keepdims=True) + 1e-6)
        return centred * scale * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]

    def _mlp(self, x: Tensor, name: str) -> Tensor:
        return self._dense(self.gelu(self._dense(x, f"{name}.fc1")), f"{name}.fc2")

    def _transform(self, x: Tensor) -> Tensor:
        for index in range(LAYERS):
            layer = f"encoder.layers.{index}"
            normed = self._norm(x, f"{layer}.layer_norm1")
            query, key, value = (self._dense(normed, f"{layer}.self_attn.{p}_proj") for p in "qkv")
            attended = self._dense(_attend(query, key, value), f"{layer}.self_attn.out_proj")
            x += tf.cast(attended, x.dtype)
            x += tf.cast(self._mlp(self._norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp"), x.dtype)
        return x


class SiglipPoolingHead(_Tower):
    """Only this head's output can be compared with a text's vector."""

    def pool(self, cells: Tensor, shares: Tensor, sharpness: float = 1.0) -> Tensor:
        """[B, R, D], for R regions that each have their `shares` [B, R, N] of the `cells`."""
        probe = ops.zeros_like(shares[..., :1]) + self.tensors["head.probe"]
        query, key, value = (
            self._dense(source, f"head.attention.{part}_proj")
            for source, part in zip((probe, cells, cells), "qkv", strict=True)
        )
        attended = _attend(sharpness * query, key, value, ops.log(shares + 1e-30)[:, None])
        pooled = self._dense(ops.reshape(attended, (-1, WIDTH)), "head.attention.out_proj")
        pooled += self._mlp(self._norm(pooled, "head.layernorm"), "head.mlp")
        return ops.reshape(pooled, ops.shape(attended))


class SiglipImageTower(SiglipPoolingHead):
    """Maps pixels in 0..255, [B, S, S, 3], to a grid [B, 14, 14, D] and a vector [B, D].

    It was trained at an S of 224. A smaller multiple of 16 has fewer tokens, and is less accurate.
    """

    def call(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        side = pixels.shape[1] // PATCH
        x = ops.reshape(ops.cast(pixels, "float32") / 127.5 - 1, (-1, side, PATCH, side, PATCH * 3))
        patches = ops.reshape(ops.swapaxes(x, 2, 3), (-1, side * side, PATCH * PATCH * 3))
        positions = self.tensors["embeddings.position_embedding.weight"]
        x = self._dense(patches, "embeddings.patch_embedding")
        x += ops.reshape(_as_grid(positions, _SIDE, side, "bicubic"), (-1, WIDTH))
        x = self._norm(self._transform(x), "post_layernorm")
        pooled = self.pool(x, ops.ones_like(x[:, None, :, 0]))[:, 0]
        return _as_grid(x, side, _SIDE, "bilinear"), pooled


class SiglipTextTower(_Tower):
    """Maps embedded tokens [B, 64, D] to the vector [B, D] that is compared with a photo's."""

    def call(self, embedded: Tensor) -> Tensor:
        x = self._transform(embedded + self.tensors["embeddings.position_embedding.weight"])
        return self._dense(self._norm(x[:, -1], "final_layer_norm"), "head")


def _as_grid(tokens: Tensor, side: int, wanted: int, method: str) -> Tensor:
    grid = ops.reshape(tokens, (-1, side, side, WIDTH))
    return grid if side == wanted else tf.image.resize(grid, [wanted, wanted], method)


def _keras_layout(name: str, tensor: np.ndarray) -> dict[str, np.ndarray]:
    if "in_proj_" in name:  # The head's three projections, stacked.
        parts = zip("qkv", np.split(tensor, 3), strict=True)
        return {name.replace("in_proj_", f"{part}_proj."): x.T for part, x in parts}
    if tensor.ndim == 4:  # The patch convolution, as a dense layer on flattened patches.
        return {name: tensor.transpose(2, 3, 1, 0).reshape(-1, tensor.shape[0])}
    return {name: tensor.T if tensor.ndim == 2 and "position_embedding" not in name else tensor}


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
    head_width = WIDTH // HEADS

    def by_head(x: Tensor) -> Tensor:
        return ops.swapaxes(ops.reshape(x, (-1, ops.shape(x)[1], HEADS, head_width)), 1, 2)

    scores = ops.matmul(by_head(query * head_width**-0.5), ops.swapaxes(by_head(key), 2, 3))
    attended = ops.matmul(ops.softmax(scores if bias is None else scores + bias), by_head(value))
    return ops.reshape(ops.swapaxes(attended, 1, 2), (-1, ops.shape(query)[1], WIDTH))
