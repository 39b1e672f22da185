"""The chance that a word is true of a photo, from a linear probe on its pooled features.

B photos, G groups of words, D feature width.
"""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf
from safetensors import safe_open
from safetensors.numpy import save

from keras_stylecap.core.tensor import Tensor


class DetailProbe(NamedTuple):
    groups: list[tuple[str, ...]]  # Claims, as in `text.claims`, that mean the same.
    unprobed: list[str]  # Claims too rare to learn, which only a concept can confirm.
    modifiers: list[str]  # Colours, materials, patterns and conditions.
    kernel: np.ndarray  # [D, G]
    bias: np.ndarray  # [G]

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as stored:
            groups, unprobed, modifiers = json.loads(stored.metadata()["words"])
            kernel, bias = (stored.get_tensor(x).astype("float32") for x in ("kernel", "bias"))
        if kernel.shape[1:] != (len(groups),) or not np.isfinite(kernel + bias).all():
            raise ValueError(f"{path.name} holds no probe of its words")
        return cls(list(map(tuple, groups)), unprobed, modifiers, kernel, bias)

    def as_bytes(self) -> bytes:
        arrays = {"kernel": self.kernel.astype("float16"), "bias": self.bias.astype("float32")}
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return save(arrays, {"words": json.dumps([self.groups, self.unprobed, self.modifiers])})

    @property
    def columns(self) -> dict[str, int]:
        """The group of each claim."""
        return {claim: index for index, group in enumerate(self.groups) for claim in group}

    def __call__(self, pooled: Tensor) -> Tensor:
        """[B, G]."""
        unit = tf.math.l2_normalize(tf.cast(pooled, tf.float32), 1)
        with tf.init_scope():  # A graph then captures it, and an export can store it as a weight.
            kernel = tf.convert_to_tensor(self.kernel, tf.float32)
        return tf.sigmoid(unit @ kernel + self.bias)
