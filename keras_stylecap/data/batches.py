"""Streams photos, with their captions or their boxes, to `fit`."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.data.feature_cache import read_entry
from keras_stylecap.data.shard import WEIGHT, WHOLE, Shard
from keras_stylecap.text.vocabulary import PAD
from keras_stylecap.vision.concept_table import ConceptTable, Slots

Arrays = dict[str, np.ndarray]

WITHOUT_PHOTO = 1000  # Added to a style, for the group of its captions that have no photo.
MEAN_GREY = 114  # What photos are padded with.
_SEQUENCES = ("tokens", "forms", "copies")
_VARYING_SHAPES = dict.fromkeys(_SEQUENCES, (None, None)) | {
    "image": (None, None, None, 3),
    WEIGHT: (),
}


class Example(NamedTuple):
    entry: Path | None  # In the feature cache. None for a caption without a photo.
    style: int
    tokens: Sequence[int]
    # For a model that reads concepts:
    forms: Any = ()
    copies: Any = ()
    slots: Slots | None = None
    certainty: float = 0.0


class NoPhotos:
    """The inputs of captions without photos: zeros, in two regions, since Keras warns of one."""

    def __init__(self, depth: int, attributes: int = 0) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {"regions": (2, depth), "pooled": (depth,)}
        if attributes:
            self.shapes |= {"region_mask": (2,), "region_attributes": (2, attributes)}

    def __call__(self, entries: Iterable[Path | None]) -> Arrays:
        count = len([*entries])
        return {name: np.zeros((count, *x), "float32") for name, x in self.shapes.items()}


class PhotoInputs:
    """Reads cache entries as a model's inputs, keeping at most `memory_gb` of them in memory."""

    def __init__(self, any_entry: Path, grid_size: int | None, memory_gb: float) -> None:
        self.grid_size = grid_size
        sample = self._read(any_entry)
        self.shapes = {name: array.shape for name, array in sample.items()}
        self._no_photo = {name: np.zeros(shape, "float32") for name, shape in self.shapes.items()}
        capacity = int(memory_gb * 1e9 / sum(np.asarray(x).nbytes for x in sample.values()))
        self._cached = lru_cache(capacity)(self._read)

    def __call__(self, entries: Iterable[Path | None]) -> Arrays:
        photos = [self._cached(entry) if entry else self._no_photo for entry in entries]
        return {name: np.stack([photo[name] for photo in photos]) for name in self.shapes}

    def _read(self, entry: Path) -> Arrays:
        inputs = read_entry(entry).model_inputs(self.grid_size)
        return {name: np.asarray(values) for name, values in inputs.items()}


class Batches(ABC):
    """Shuffled batches of examples. The seed and the epoch decide the order.

    Args:
        groups: The group of each example: a caption's style, or a photo's data set.
        shares: The share of a group that each epoch draws afresh. The default is all.
    """

    def __init__(
        self, groups: Sequence[int], shares: Mapping[int, float], batch_size: int, seed: int
    ) -> None:
        self.batch_size, self.seed = batch_size, seed
        members = {group: np.flatnonzero(np.equal(groups, group)) for group in sorted(set(groups))}
        self._draws = [(x, math.ceil(len(x) * shares.get(key, 1))) for key, x in members.items()]
        self.steps_per_epoch = math.ceil(sum(count for _, count in self._draws) / batch_size)

    @abstractmethod
    def checksum(self) -> int:
        """Of the examples, so that workers can check that they have the same ones."""

    @abstractmethod
    def _split(
        self, drawn: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The indices of each batch, and for each row an `option` that `_collate` is given."""

    @abstractmethod
    def _collate(self, indices: np.ndarray, options: np.ndarray, /) -> Arrays: ...

    def dataset(
        self, epochs: range, shards: Sequence[Shard] = WHOLE, skip: int = 0
    ) -> tf.data.Dataset:
        """Each batch in turn after the first `skip`, as one element for each of `shards`."""
        dataset = tf.data.Dataset.from_generator(
            lambda: self._generate(epochs, shards, skip), output_signature=self._signature()
        )
        return _prefetched(dataset, len(epochs) * self.steps_per_epoch - skip, len(shards))

    def reshuffled_dataset(self) -> tf.data.Dataset:
        """Whole batches, for Keras's own `fit`. Each pass over it is another epoch."""
        signature = self._signature()

        def epoch(number: tf.Tensor) -> tf.data.Dataset:
            return tf.data.Dataset.from_generator(
                lambda x: self._generate([int(x)], WHOLE), args=[number], output_signature=signature
            )

        numbers = tf.data.Dataset.random(self.seed, rerandomize_each_iteration=True).take(1)
        # Keras weighs a batch's loss by the length of its first tensor, and `WEIGHT` is a scalar.
        dataset = numbers.flat_map(epoch).map(lambda x: {k: x[k] for k in x.keys() - {WEIGHT}})
        return _prefetched(dataset, self.steps_per_epoch, 1)

    def _signature(self) -> dict[str, tf.TensorSpec]:
        return {
            name: tf.TensorSpec(_VARYING_SHAPES.get(name, (None, *array.shape[1:])), array.dtype)
            for name, array in next(self._generate([0], WHOLE)).items()
        }

    def _generate(
        self, epochs: Iterable[int], shards: Sequence[Shard], skip: int = 0
    ) -> Iterator[Arrays]:
        batches = (batch for epoch in epochs for batch in self._epoch(epoch))
        for indices, options in islice(batches, skip, None):
            for shard in shards:
                rows, weight = shard.of(len(indices))
                yield self._collate(indices[rows], options[rows]) | {WEIGHT: weight}

    def _epoch(self, number: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng = np.random.default_rng([self.seed, number])
        drawn = np.concatenate([rng.permutation(indices)[:n] for indices, n in self._draws])
        return self._split(drawn, rng)


def _prefetched(dataset: tf.data.Dataset, batches: int, shards: int) -> tf.data.Dataset:
    counted = dataset.apply(tf.data.experimental.assert_cardinality(batches * shards))
    return counted.prefetch(2 * shards)


class CaptionBatches(Batches):
    """Each batch has captions of about one length. `shares` is by style."""

    def __init__(
        self,
        examples: Sequence[Example],
        photo_inputs: PhotoInputs | NoPhotos,
        batch_size: int,
        shares: Mapping[int, float],
        seed: int,
        concepts: ConceptTable | None = None,
    ) -> None:
        super().__init__(self.groups(examples), shares, batch_size, seed)
        self.examples, self.photo_inputs, self.concepts = examples, photo_inputs, concepts
        self._lengths = np.array([len(example.tokens) for example in examples])

    @staticmethod
    def groups(examples: Iterable[Example]) -> list[int]:
        return [x.style + (WITHOUT_PHOTO if x.entry is None else 0) for x in examples]

    def checksum(self) -> int:
        return zlib.crc32(repr([(e.style, e.tokens) for e in self.examples]).encode())

    def _split(
        self, drawn: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # The jitter mixes neighbouring lengths, so that not all of a batch ends at one step.
        drawn = drawn[np.argsort(self._lengths[drawn] + rng.uniform(0, 1.5, len(drawn)))]
        for start in rng.permutation(self.steps_per_epoch) * self.batch_size:
            indices = drawn[start : start + self.batch_size]
            # Every shard is padded to the whole batch's length, so XLA compiles no more shapes.
            yield indices, np.full(len(indices), self._lengths[indices].max())

    def _collate(self, indices: np.ndarray, padded_lengths: np.ndarray) -> Arrays:
        batch = [self.examples[index] for index in indices]
        inputs = self.photo_inputs(example.entry for example in batch)
        for name in _SEQUENCES if self.concepts else _SEQUENCES[:1]:
            inputs[name] = np.full((len(batch), padded_lengths[0]), PAD, "int32")
            for row, example in zip(inputs[name], batch, strict=True):
                row[: len(example.tokens)] = getattr(example, name)
        if self.concepts:
            slots = Slots(*map(np.stack, zip(*(x.slots for x in batch if x.slots), strict=True)))
            inputs |= {name: np.asarray(x) for name, x in self.concepts.model_inputs(slots).items()}
            inputs["certainty"] = np.array([example.certainty for example in batch], "float32")
        return inputs | {"style": np.array([example.style for example in batch], "int32")}


class BoxBatches(Batches):
    """Each batch mixes the data sets.

    Args:
        sets: Photos, and the share of them that each epoch draws afresh.
        labels: `label_arrays` of all the sets' photos, in order.
        flip: Mirrors half of the photos that come as pixels. Cached features cannot be mirrored.
        sides: Pixels are padded to the next of these heights and widths, so that XLA compiles
            few shapes. The default is to the largest photo.
    """

    def __init__(
        self,
        sets: Sequence[tuple[Sequence[Path], float]],
        labels: Arrays,
        inputs: Callable[[Sequence[Path]], Arrays],
        batch_size: int,
        seed: int,
        flip: bool,
        sides: Sequence[int] = (),
    ) -> None:
        groups = [group for group, (photos, _) in enumerate(sets) for _ in photos]
        super().__init__(groups, dict(enumerate(share for _, share in sets)), batch_size, seed)
        self.photos = [photo for photos, _ in sets for photo in photos]
        self.labels, self.inputs, self.flip, self.sides = labels, inputs, flip, sides

    def checksum(self) -> int:
        return zlib.crc32(self.labels["boxes"].tobytes())

    def _split(
        self, drawn: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for indices in np.array_split(rng.permutation(drawn), self.steps_per_epoch):
            yield indices, rng.random(len(indices)) < 0.5

    def _collate(self, indices: np.ndarray, flipped: np.ndarray) -> Arrays:
        batch = self.inputs([self.photos[index] for index in indices])
        batch |= {name: values[indices] for name, values in self.labels.items()}
        if self.flip and "image" in batch:
            for row in np.flatnonzero(flipped):
                image = batch["image"][row, :, : batch["image_size"][row, 1]]
                image[:] = image[:, ::-1]
                batch["boxes"][row, :, ::2] = 1 - batch["boxes"][row, :, 2::-2]
        if self.sides and "image" in batch:
            size = batch["image"].shape[1:3]
            room = [(0, min((x for x in self.sides if x >= n), default=n) - n) for n in size]
            room = [(0, 0), *room, (0, 0)]
            batch["image"] = np.pad(batch["image"], room, constant_values=MEAN_GREY)
        return batch
