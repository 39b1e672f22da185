"""Streams photos and their labelled boxes to `fit`."""

import math
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from keras_stylecap.data.detector_inputs import Arrays, DetectorInputs
from keras_stylecap.data.labelled_boxes import BoxedPhoto
from keras_stylecap.data.shard import WEIGHT, WHOLE, Shard
from keras_stylecap.models.detector.losses import UNKNOWN


def label_arrays(
    records: Sequence[BoxedPhoto], classes: Sequence[str], attributes: Sequence[str], rows: int
) -> Arrays:
    """The `boxes`, `classes` and `attributes` of each photo's first `rows` boxes."""
    class_index, column = ({name: i for i, name in enumerate(x)} for x in (classes, attributes))
    boxes = np.zeros((len(records), rows, 4), "float32")
    labels = np.full((len(records), rows), UNKNOWN, "int32")
    votes = np.full((len(records), rows, len(attributes)), UNKNOWN, "int8")
    for photo, record in enumerate(records):
        for row, box in enumerate(record.boxes[:rows]):
            boxes[photo, row] = box.box
            labels[photo, row] = class_index.get(box.label or "", UNKNOWN)
            if box.attributes is not None:
                votes[photo, row] = 0
                for names, vote in ((box.unsure, UNKNOWN), (box.attributes, 1)):
                    votes[photo, row, [column[name] for name in names if name in column]] = vote
    return {"boxes": boxes, "classes": labels, "attributes": votes}


class BoxBatches:
    """Shuffled batches that mix the sets. The seed and the epoch decide the order and the flips.

    Args:
        sets: Photos, and the share of them that each epoch draws afresh.
        flip: Mirrors half of the photos that come as pixels. Cached features cannot be mirrored.
    """

    def __init__(
        self,
        sets: Sequence[tuple[Sequence[BoxedPhoto], float]],
        labels: Arrays,
        inputs: DetectorInputs,
        batch_size: int,
        seed: int,
        flip: bool,
    ) -> None:
        self.photos = [record.photo for records, _ in sets for record in records]
        self.labels, self.inputs = labels, inputs
        self.batch_size, self.seed, self.flip = batch_size, seed, flip
        ends = np.cumsum([len(records) for records, _ in sets])
        self._draws = [
            (np.arange(end - len(records), end), math.ceil(len(records) * share))
            for end, (records, share) in zip(ends, sets, strict=True)
        ]
        self.steps_per_epoch = math.ceil(sum(count for _, count in self._draws) / batch_size)

    def checksum(self) -> int:
        """Workers whose photos differ would plan different batches."""
        return zlib.crc32(self.labels["boxes"].tobytes())

    def epoch(self, number: int, shards: Sequence[Shard] = WHOLE) -> Iterator[Arrays]:
        """Each batch in turn, as one element for each of `shards`."""
        rng = np.random.default_rng([self.seed, number])
        drawn = np.concatenate([rng.permutation(indices)[:n] for indices, n in self._draws])
        for indices in np.array_split(rng.permutation(drawn), self.steps_per_epoch):
            flipped = rng.random(len(indices)) < 0.5
            for shard in shards:
                rows, weight = shard.of(len(indices))
                yield self._collate(indices[rows], flipped[rows]) | {WEIGHT: weight}

    def _collate(self, indices: np.ndarray, flipped: np.ndarray) -> Arrays:
        batch = self.inputs([self.photos[index] for index in indices])
        batch |= {name: values[indices] for name, values in self.labels.items()}
        if self.flip and "image" in batch:
            for row in np.flatnonzero(flipped):
                image = batch["image"][row, :, : batch["image_size"][row, 1]]
                image[:] = image[:, ::-1]
                batch["boxes"][row, :, ::2] = 1 - batch["boxes"][row, :, 2::-2]
        return batch

    def dataset(self, epochs: range, shards: Sequence[Shard] = WHOLE) -> tf.data.Dataset:
        signature = {
            name: tf.TensorSpec(
                (None, None, None, 3) if name == "image" else (None, *array.shape[1:]), array.dtype
            )
            for name, array in next(self.epoch(0, shards)).items()
        }
        signature[WEIGHT] = tf.TensorSpec((), "float32")
        dataset = tf.data.Dataset.from_generator(
            lambda: (batch for number in epochs for batch in self.epoch(number, shards)),
            output_signature=signature,
        )
        elements = len(epochs) * self.steps_per_epoch * len(shards)
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(elements))
        return dataset.prefetch(2 * len(shards))
