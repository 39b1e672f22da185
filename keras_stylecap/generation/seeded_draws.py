"""The random numbers of one photo, style and seed, the same in Python and in an export."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor


def checksum(values: Tensor) -> Tensor:
    return tf.bitcast(tf.fingerprint(tf.reshape(values, [1, -1]))[0], tf.int64)


@dataclass
class SeededDraws:
    """What a `Decoder` needs of NumPy's generator, which no graph can run."""

    key: Tensor
    normals_drawn: Tensor = 0
    uniforms_drawn: Tensor = 0

    @classmethod
    def of(cls, seed: Tensor, style: Tensor, photo: Tensor) -> Self:
        """`seed` is in digits, to be of any size. Without `photo`, all would draw alike."""
        text = tf.strings.join([seed, tf.as_string(style), tf.as_string(photo)], " ")
        return cls(tf.strings.to_hash_bucket_fast(text, tf.int64.max))

    def standard_normal(self, size: Sequence[int], dtype: str) -> Tensor:
        self.normals_drawn += 1
        seed = [self.key, tf.cast(self.normals_drawn, tf.int64)]
        return tf.random.stateless_normal(size, seed, dtype=dtype, alg="philox")

    def random(self, size: Sequence[int], dtype: str) -> Tensor:
        self.uniforms_drawn += 1
        seed = [self.key, -tf.cast(self.uniforms_drawn, tf.int64)]
        return tf.random.stateless_uniform(size, seed, dtype=dtype, alg="philox")
