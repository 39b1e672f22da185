"""Which concepts a photo shows, and what the safety rules must know of it.

B photos, C concepts, D feature width.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf
from safetensors import safe_open
from safetensors.numpy import save

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.text.concepts import load_concepts

FORMAT_VERSION = 1
LOGIT_SCALE = 140.0  # Of a cosine. SigLIP 2's own, 113, is for one text at a time.


class Scene(NamedTuple):
    """The chance that a photo shows each. They are also kinds of concept."""

    person: Tensor
    child: Tensor
    couple: Tensor
    animal: Tensor
    solemn: Tensor


class TextVectors(NamedTuple):
    """What ships for an encoder, so that captioning never loads its text tower."""

    concepts: np.ndarray  # [C, D], of length 1
    concept_bias: np.ndarray  # [C]
    scene_kernel: np.ndarray  # [D, 4], a linear probe for each field of `Scene` but the last
    scene_bias: np.ndarray  # [4]

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as stored:
            if stored.metadata() != _metadata():
                raise DataError(f"{path} is not of this list of concepts. Run `make text-vectors`.")
            return cls._make(stored.get_tensor(name).astype("float32") for name in cls._fields)

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(x, "float32") for name, x in self._asdict().items()}
        write_whole(path, save(arrays | {"concepts": self.concepts.astype("float16")}, _metadata()))


class ConceptMatcher:
    def __init__(self, vectors: TextVectors) -> None:
        self.concepts, self.tensors = load_concepts(), TextVectors(*map(tf.constant, vectors))
        self.vectors = TextVectors(*map(np.asarray, self.tensors))  # In the same memory.
        self.index = {concept.name: index for index, concept in enumerate(self.concepts)}
        self._broader = tf.constant([self.index.get(x.broader, -1) for x in self.concepts])
        kinds = np.array([[x.kind == kind for kind in Scene._fields] for x in self.concepts])
        kinds[:, 0] = kinds[:, :3].any(axis=1)
        self._kinds = tf.constant(kinds, tf.float32)

    def __call__(self, pooled: Tensor) -> tuple[Tensor, Scene]:
        """The chance [B, C] that each concept is the best name for a photo, and the `Scene`."""
        own, unit = self.tensors, tf.math.l2_normalize(tf.cast(pooled, tf.float32), 1)
        cosines = tf.matmul(unit, own.concepts, transpose_b=True)
        chances = tf.nn.softmax(LOGIT_SCALE * cosines + own.concept_bias)
        # Too few training photos are solemn for a probe, so that goes by the concepts alone.
        probed = tf.pad(tf.sigmoid(unit @ own.scene_kernel + own.scene_bias), [[0, 0], [0, 1]])
        scene = Scene(*tf.unstack(tf.maximum(probed, chances @ self._kinds), axis=1))
        # A baby elephant is no child.
        return chances, scene._replace(child=tf.minimum(scene.child, scene.person))

    def with_narrower(self, chances: Tensor) -> Tensor:
        """[B, C]: the chance of each concept or of any narrower one."""
        return chances + self.of_narrower(chances)

    def of_narrower(self, chances: Tensor) -> Tensor:
        """[B, C]: for "dog", the sum of the `chances` of "beagle", "poodle" and so on."""
        by_concept = tf.transpose(chances)
        return tf.transpose(
            tf.math.unsorted_segment_sum(by_concept, self._broader, len(self.concepts))
        )


def _metadata() -> dict[str, str]:
    prompts = "\n".join(concept.prompt for concept in load_concepts()).encode()
    return {"format": f"{FORMAT_VERSION} {hashlib.sha256(prompts).hexdigest()}"}
