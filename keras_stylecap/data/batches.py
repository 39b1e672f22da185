"""Streams captions and their cached features to `fit`."""

import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.data.feature_cache import read_entry
from keras_stylecap.data.shard import WEIGHT, WHOLE, Shard
from keras_stylecap.text.vocabulary import PAD


class Example(NamedTuple):
    entry: Path  # In the feature cache.
    style: int
    tokens: Sequence[int]


class PhotoInputs:
    """Reads cache entries as a model's inputs, keeping at most `memory_gb` of them in memory."""

    def __init__(self, any_entry: Path, grid_size: int | None, memory_gb: float) -> None:
        self.grid_size = grid_size
        sample = self._read(any_entry)
        self.shapes = {name: array.shape for name, array in sample.items()}
        capacity = int(memory_gb * 1e9 / sum(np.asarray(x).nbytes for x in sample.values()))
        self._cached = lru_cache(capacity)(self._read)

    def __call__(self, entries: Iterable[Path]) -> dict[str, np.ndarray]:
        photos = [self._cached(entry) for entry in entries]
        return {name: np.stack([photo[name] for photo in photos]) for name in self.shapes}

    def _read(self, entry: Path) -> dict[str, np.ndarray]:
        return read_entry(entry).model_inputs(self.grid_size)


class Batches:
    """Shuffled batches of captions of about one length. The seed and the epoch decide the order.

    Args:
        shares: The share of a style's captions that each epoch draws afresh. The default is all.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        photo_inputs: PhotoInputs,
        batch_size: int,
        shares: Mapping[int, float],
        seed: int,
    ) -> None:
        self.examples = examples
        self.photo_inputs = photo_inputs
        self.batch_size = batch_size
        self.seed = seed
        self._lengths = np.array([len(example.tokens) for example in examples])
        styles = np.array([example.style for example in examples])
        members = {style: np.flatnonzero(styles == style) for style in np.unique(styles).tolist()}
        self._draws = [
            (indices, math.ceil(len(indices) * shares.get(style, 1)))
            for style, indices in members.items()
        ]
        self.steps_per_epoch = math.ceil(sum(count for _, count in self._draws) / batch_size)

    def checksum(self) -> int:
        """Workers whose examples differ would plan different batches."""
        return zlib.crc32(repr([(e.style, e.tokens) for e in self.examples]).encode())

    def plan(self, epoch: int) -> list[np.ndarray]:
        """The indices of each batch's examples."""
        rng = np.random.default_rng([self.seed, epoch])
        drawn = np.concatenate([rng.permutation(indices)[:n] for indices, n in self._draws])
        # The jitter mixes neighbouring lengths, so that not all of a batch ends at one step.
        drawn = drawn[np.argsort(self._lengths[drawn] + rng.uniform(0, 1.5, len(drawn)))]
        starts = rng.permutation(self.steps_per_epoch) * self.batch_size
        return [drawn[start : start + self.batch_size] for start in starts]

    def dataset(self, epochs: range, shards: Sequence[Shard] = WHOLE) -> tf.data.Dataset:
        """Each batch in turn, as one element for each of `shards`."""

        def generate() -> Iterator[dict[str, np.ndarray]]:
            for epoch in epochs:
                for indices in self.plan(epoch):
                    # The whole batch's length, so that a shard adds no shape for XLA to compile.
                    length = self._lengths[indices].max()
                    for shard in shards:
                        rows, weight = shard.of(len(indices))
                        examples = [self.examples[index] for index in indices[rows]]
                        yield self._collate(examples, length) | {WEIGHT: weight}

        signature = {
            name: tf.TensorSpec((None, *shape), "float32")
            for name, shape in self.photo_inputs.shapes.items()
        }
        signature["style"] = tf.TensorSpec((None,), "int32")
        signature["tokens"] = tf.TensorSpec((None, None), "int32")
        signature[WEIGHT] = tf.TensorSpec((), "float32")
        dataset = tf.data.Dataset.from_generator(generate, output_signature=signature)
        elements = len(epochs) * self.steps_per_epoch * len(shards)
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(elements))
        return dataset.prefetch(2 * len(shards))

    def _collate(self, batch: Sequence[Example], length: int) -> dict[str, np.ndarray]:
        tokens = np.full((len(batch), length), PAD, "int32")
        for row, example in zip(tokens, batch, strict=True):
            row[: len(example.tokens)] = example.tokens
        styles = np.array([example.style for example in batch], "int32")
        return {**self.photo_inputs(e.entry for e in batch), "style": styles, "tokens": tokens}
