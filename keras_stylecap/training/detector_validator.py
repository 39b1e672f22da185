"""Scores a detector on labelled photos."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_stylecap.data.detector_inputs import DetectorInputs
from keras_stylecap.data.labelled_boxes import BoxedPhoto, label_arrays
from keras_stylecap.evaluation.metrics.detection import MIN_POSITIVES, average_precision, box_scores
from keras_stylecap.vision.region_finder import RegionFinder


class AttributeScore(NamedTuple):
    positives: int
    chance: float
    average_precision: float


class DetectorValidator:
    def __init__(
        self, finder: RegionFinder, records: Sequence[BoxedPhoto], inputs: DetectorInputs
    ) -> None:
        self.finder, self.inputs = finder, inputs
        finder.model.jit_compile = False  # On a GPU, Keras would compile each photo's shape.
        self.with_labels = [record for record in records if record.has_labels]
        self.with_attributes = [
            record for record in records if any(b.attributes is not None for b in record.boxes)
        ]

    def box_scores(self) -> dict[str, float]:
        """On the photos all of whose objects are labelled."""
        if not any(record.boxes for record in self.with_labels):
            return {}
        found = [
            regions
            for batch in self._batches(self.with_labels)
            for regions in self.finder.name_each(
                self.inputs([r.photo for r in batch]), masked=False
            )
        ]
        return box_scores(found, self.with_labels)

    def attribute_scores(self, min_positives: int = MIN_POSITIVES) -> dict[str, AttributeScore]:
        """With the boxes given. Model-labelled attributes are never scored."""
        config, records = self.finder.config, self.with_attributes
        if not records:
            return {}
        rows = max(len(record.boxes) for record in records)
        predicted, wanted = [], []
        for batch in self._batches(records):
            labels = label_arrays(batch, config.classes, config.attributes, rows)
            inputs = self.inputs([record.photo for record in batch]) | {"boxes": labels["boxes"]}
            predicted.append(self.finder.model.predict_on_batch(inputs)["attributes"])
            wanted.append(labels["attributes"])
        probabilities, votes = np.concatenate(predicted), np.concatenate(wanted)
        scores = {}
        for column, name in enumerate(config.attributes):
            known = votes[..., column] >= 0
            positive = votes[..., column][known] > 0
            if name not in config.model_labelled and positive.sum() >= min_positives:
                precision = average_precision(probabilities[..., column][known], positive)
                scores[name] = AttributeScore(int(positive.sum()), 100 * positive.mean(), precision)
        return scores

    def _batches(self, records: Sequence[BoxedPhoto]) -> Iterator[Sequence[BoxedPhoto]]:
        size = self.inputs.batch_size
        return (records[start : start + size] for start in range(0, len(records), size))
