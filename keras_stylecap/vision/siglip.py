"""SigLIP's two frozen towers, read straight from the published safetensors file.

B batch, N tokens, D width.
"""

from pathlib import Path

import keras
import numpy as np
from keras import ops
from safetensors import safe_open

from keras_stylecap.core.hub import damaged
from keras_stylecap.core.tensor import Tensor

WIDTH = 768
HEADS = 12
LAYERS = 12
PATCH = 16
IMAGE_SIZE = 224
TEXT_LENGTH = 64


class _Tower(keras.layers.Layer):
    """A pre-norm transformer whose weights keep their published names."""

    def __init__(self, checkpoint: Path, prefix: str, only: str = "") -> None:
        super().__init__(trainable=False, dtype="float32", autocast=False)
        self.tensors: dict[str, keras.Variable] = {}
        with safe_open(checkpoint, "numpy") as stored:
            for key in stored.keys():  # noqa: SIM118 (not a dict)
                if key.startswith(prefix + only) and "token_embedding" not in key:
                    name, tensor = key.removeprefix(prefix), stored.get_tensor(key)
                    if tensor.ndim == 2 and not tensor[-1].any():  # As a broken copy leaves it.
                        raise damaged(checkpoint, f"{key} ends in zeros")
                    self.tensors[name] = keras.Variable(
                        _keras_layout(name, tensor), trainable=False
                    )
        self.built = True

    def _dense(self, x: Tensor, name: str) -> Tensor:
        flat = ops.reshape(x, (-1, x.shape[-1]))
        flat = ops.matmul(flat, self.tensors[f"{name}.weight"]) + self.tensors[f"{name}.bias"]
        return ops.reshape(flat, (-1, *x.shape[1:-1], flat.shape[-1]))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(centred), axis=-1, keepdims=True) + 1e-6)
        return centred * scale * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]

    def _mlp(self, x: Tensor, name: str) -> Tensor:
        x = self._dense(x, f"{name}.fc1")
        x = 0.5 * x * (1.0 + ops.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))
        return self._dense(x, f"{name}.fc2")

    def _transform(self, x: Tensor) -> Tensor:
        x = x + self.tensors["embeddings.position_embedding.weight"]
        for index in range(LAYERS):
            layer = f"encoder.layers.{index}"
            normed = self._norm(x, f"{layer}.layer_norm1")
            query, key, value = (self._dense(normed, f"{layer}.self_attn.{p}_proj") for p in "qkv")
            x = x + self._dense(_attend(query, key, value), f"{layer}.self_attn.out_proj")
            x = x + self._mlp(self._norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
        return x


class SiglipPoolingHead(_Tower):
    """Only this head's output can be compared with a text's vector."""

    def __init__(self, checkpoint: Path, only: str = "head.") -> None:
        super().__init__(checkpoint, "vision_model.", only)

    def pool(self, cells: Tensor, shares: Tensor, sharpness: float = 1.0) -> Tensor:
        """[B, R, D], for R regions that each have their `shares` [B, R, N] of the `cells`."""
        kernels = ops.split(self.tensors["head.attention.in_proj_weight"], 3, axis=1)
        biases = ops.split(self.tensors["head.attention.in_proj_bias"], 3)
        probe = ops.zeros_like(shares[..., :1]) + self.tensors["head.probe"]
        query, key, value = (
            ops.matmul(source, kernel) + bias
            for source, kernel, bias in zip((probe, cells, cells), kernels, biases, strict=True)
        )
        attended = _attend(sharpness * query, key, value, ops.log(shares + 1e-30)[:, None])
        pooled = self._dense(ops.reshape(attended, (-1, WIDTH)), "head.attention.out_proj")
        pooled += self._mlp(self._norm(pooled, "head.layernorm"), "head.mlp")
        return ops.reshape(pooled, ops.shape(attended))


class SiglipImageTower(SiglipPoolingHead):
    """Maps pixels in 0..255, [B, 224, 224, 3], to a grid [B, 14, 14, D] and a vector [B, D]."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__(checkpoint, only="")

    def call(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        side = IMAGE_SIZE // PATCH
        x = ops.reshape(ops.cast(pixels, "float32") / 127.5 - 1, (-1, side, PATCH, side, PATCH * 3))
        patches = ops.reshape(ops.swapaxes(x, 2, 3), (-1, side * side, PATCH * PATCH * 3))
        x = self._transform(self._dense(patches, "embeddings.patch_embedding"))
        x = self._norm(x, "post_layernorm")
        return ops.reshape(x, (-1, side, side, WIDTH)), self.pool(
            x, ops.ones_like(x[:, None, :, 0])
        )[:, 0]


class SiglipTextTower(_Tower):
    """Maps embedded tokens [B, 64, D] to the vector [B, D] that is compared with a photo's."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__(checkpoint, "text_model.")

    def call(self, embedded: Tensor) -> Tensor:
        last = self._transform(embedded)[:, -1]
        return self._dense(self._norm(last, "final_layer_norm"), "head")


def _keras_layout(name: str, tensor: np.ndarray) -> np.ndarray:
    if tensor.ndim == 4:  # The patch convolution, as a dense layer on flattened patches.
        return tensor.transpose(2, 3, 1, 0).reshape(-1, tensor.shape[0])
    if tensor.ndim == 2 and "position_embedding" not in name:
        return tensor.T
    return tensor


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
    head_width = WIDTH // HEADS

    def by_head(x: Tensor) -> Tensor:
        return ops.swapaxes(ops.reshape(x, (-1, ops.shape(x)[1], HEADS, head_width)), 1, 2)

    scores = ops.matmul(by_head(query * head_width**-0.5), ops.swapaxes(by_head(key), 2, 3))
    attended = ops.matmul(ops.softmax(scores if bias is None else scores + bias), by_head(value))
    return ops.reshape(ops.swapaxes(attended, 1, 2), (-1, ops.shape(query)[1], WIDTH))
