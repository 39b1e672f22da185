"""From a config's files to what a detector is trained and validated on."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.batches import Arrays, BoxBatches
from keras_stylecap.data.detector_inputs import EncodedPhotos, detector_inputs
from keras_stylecap.data.labelled_boxes import BoxedPhoto, label_arrays
from keras_stylecap.data.mood_labels import with_moods
from keras_stylecap.data.record import photo_id
from keras_stylecap.data.source import photo_ids
from keras_stylecap.models.detector.detector_settings import UNKNOWN
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.training.config import DetectorTrainingConfig
from keras_stylecap.training.devices import gpus
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.phrase_encoder import encode_phrases


class DetectorCorpus:
    """Reads the boxes, encodes the photos that are not yet cached, and labels the moods."""

    def __init__(self, config: DetectorTrainingConfig, root: Path) -> None:
        self.config, data, machine = config, config.data, config.machine
        table = AttributeTable.load(data.table and root / data.table)
        held_out = photo_ids(data.leave_out, root)
        sets = [
            [x for x in source.read(root, table) if photo_id(x.photo.name) not in held_out]
            for source in data.train
        ]
        validation = [record for source in data.validation for record in source.read(root, table)]
        classes = _class_names(x for records in sets for x in records if not x.only_mentioned)
        mentioned = _class_names(x for records in sets for x in records) - classes
        if not any(record.has_labels and record.boxes for records in sets for record in records):
            raise DataError(
                "No training photo has a label on each box, so no class can be learned."
            )

        encoder = None if config.model.resnet else config.encoder.pinned()
        photos = [record.photo for records in (*sets, validation) for record in records]
        self.inputs = detector_inputs(
            photos, encoder, config.model.resnet, machine.feature_cache, machine.memory_gb
        )
        *sets, self.validation = (
            [record for record in records if record.photo in self.inputs.readable]
            for records in (*sets, validation)
        )
        if not all(sets) or (validation and not self.validation):
            raise DataError("A set of boxes has no readable photo. Check its `photos` folder.")
        self.as_read = sets
        banned = BanList.load()
        self.sets = [[self._for_training(record, banned) for record in own] for own in sets]
        if data.moods:
            self.sets = [self._with_moods(records, table) for records in self.sets]

        model = config.model.changed(mentioned_classes=len(mentioned))
        if encoder:
            side, _, depth = self.inputs([sets[0][0].photo])["grid"].shape[1:]
            model = model.changed(grid=model.grid.changed(side=side, depth=depth))
        training_boxes = (
            box for records in self.sets for record in records for box in record.boxes
        )
        self.detector = DetectorConfig(
            encoder=encoder,
            model=model,
            classes=(*sorted(classes), *sorted(mentioned)),
            attributes=tuple(
                sorted({name for box in training_boxes for name in box.attributes or ()})
            ),
            model_labelled=data.moods,
            table=table,
        )

    def training_batches(self) -> BoxBatches:
        shares = [source.share for source in self.config.data.train]
        return self._batches(list(zip(self.sets, shares, strict=True)), self.config.data.flip)

    def validation_batches(self) -> BoxBatches | None:
        return self._batches([(self.validation, 1)], flip=False) if self.validation else None

    def _batches(self, sets: Sequence[tuple[list[BoxedPhoto], float]], flip: bool) -> BoxBatches:
        by_set = [self._labels(records) for records, _ in sets]
        labels = {name: np.concatenate([own[name] for own in by_set]) for name in by_set[0]}
        fit = self.config.fit
        photos = [([record.photo for record in records], share) for records, share in sets]
        return BoxBatches(
            photos, labels, self.inputs, fit.batch_size, fit.seed, flip, self._sides()
        )

    def _sides(self) -> tuple[int, ...]:
        """Padding costs time, so it is only for XLA, which compiles again for each shape."""
        resnet, xla = self.config.model.resnet, self.config.machine.jit_compile
        if not (resnet and (gpus() if xla == "auto" else xla)):
            return ()
        return resnet.short_side, (resnet.short_side + resnet.long_side) // 2, resnet.long_side

    def _labels(self, records: Sequence[BoxedPhoto]) -> Arrays:
        detector, rows = self.detector, self.config.data.max_boxes
        labels = label_arrays(records, detector.classes, detector.attributes, rows)
        # An attribute that a data set never uses is unknown there, not absent.
        votes = labels["attributes"]
        votes[..., ~np.any(votes > 0, axis=(0, 1))] = UNKNOWN
        return labels

    def _for_training(self, record: BoxedPhoto, banned: BanList) -> BoxedPhoto:
        """Largest box first, and no word that the ban list keeps away from a person."""
        boxes = [
            box._replace(attributes=box.attributes - banned.of_people - banned.anywhere)
            if box.attributes and "person" in (box.label, box.subject)
            else box
            for box in sorted(record.boxes, key=lambda box: -box.area)
            # A box without a label stays, since it marks the photo as only partly labelled.
            if math.sqrt(box.area) >= self.config.data.min_box_side or box.label is None
        ]
        return record._replace(boxes=tuple(boxes))

    def _with_moods(self, records: list[BoxedPhoto], table: AttributeTable) -> list[BoxedPhoto]:
        encoder, encoded = self.config.encoder.pinned(), self.inputs
        photos = [r.photo for r in records if any(box.attributes is not None for box in r.boxes)]
        if not isinstance(encoded, EncodedPhotos):
            cache = self.config.machine.feature_cache.expanduser()
            encoded = EncodedPhotos(photos, encoder, cache, memory_gb=0)
        pooled = {photo: encoded([photo])["pooled"][0] for photo in photos}
        embed = partial(encode_phrases, encoder)
        return with_moods(records, self.config.data.moods, table, pooled, embed)


def _class_names(records: Iterable[BoxedPhoto]) -> set[str]:
    return {box.label for record in records for box in record.boxes if box.label}
