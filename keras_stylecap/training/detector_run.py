"""The training run of the attribute detector."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.core.files import write_whole
from keras_stylecap.data.batches import BoxBatches
from keras_stylecap.models.stored_weights import copy_weights, warn_of_subclass
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training.config import DetectorTrainingConfig
from keras_stylecap.training.detector_corpus import DetectorCorpus
from keras_stylecap.training.detector_validator import DetectorValidator
from keras_stylecap.training.training_run import SAMPLE_PHOTOS, TrainingRun
from keras_stylecap.vision.detector_config import WEIGHTS_FILE
from keras_stylecap.vision.drawing import scaled, with_boxes
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.region_finder import RegionFinder

_ADAPT_PHOTOS = 300  # The sample that the features' scale is taken from.


class DetectorRun(TrainingRun):
    config: DetectorTrainingConfig
    training: BoxBatches
    weights_file = WEIGHTS_FILE
    score_name = "validation box AP plus attribute mAP"

    def __init__(
        self, model_class: type[SummedLossModel], config_file: Path, data: Path, folder: Path
    ) -> None:
        config = DetectorTrainingConfig.from_yaml(config_file)
        super().__init__(
            config, folder, config.model.model_dump(mode="json", exclude_defaults=True)
        )
        self.corpus = corpus = DetectorCorpus(self.config, data)
        self.training, self.validation = corpus.training_batches(), corpus.validation_batches()
        boxes = [
            (box.box, box.label, sorted(box.attributes or ()))
            for records in corpus.as_read
            for record in records
            for box in record.boxes
        ]
        self.check_data_unchanged(hashlib.sha256(repr(boxes).encode()).hexdigest(), "boxes")
        keras.utils.set_random_seed(config.fit.seed)
        self.finder = RegionFinder(corpus.detector)
        self.model = self.finder.model
        if model_class is not type(self.model):
            warn_of_subclass(model_class, type(self.model))
            self.model = model_class.from_config(self.model.get_config())
            copy_weights(self.finder.model, self.model)
        self.validator = DetectorValidator(self.finder, corpus.validation, corpus.inputs)

    def prepare(self) -> None:
        photos = self.training.photos[:: math.ceil(len(self.training.photos) / _ADAPT_PHOTOS)]
        features = self.corpus.inputs(photos) if self.corpus.detector.encoder else {}
        self.model.adapt((self.training.labels["attributes"] > 0).sum(axis=(0, 1)), **features)

    @property
    def stored_model(self) -> keras.Model:
        return self.finder.model

    def describe_data(self) -> str:
        config = self.finder.config
        return (
            f"Training photos: {len(self.training.photos):,}, with {len(config.classes)} classes "
            f"and {len(config.attributes)} attributes."
        )

    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        scores = self.validator.box_scores()
        # A small set may have no attribute with enough positives for a steady score.
        if words := self.validator.attribute_scores() or self.validator.attribute_scores(1):
            scores["attribute_map"] = fmean(word.average_precision for word in words.values())
        logs.update({f"val_{name}": score for name, score in scores.items()})
        records = self.corpus.validation
        for index, record in enumerate(records[:: math.ceil(len(records) / SAMPLE_PHOTOS)]):
            photo = scaled(load_photo(record.photo), 350)
            [found] = self.finder.name_each(self.corpus.inputs([record.photo]))
            threshold = self.finder.config.model.score_threshold
            objects = [r for r in found.described(*photo.size) if r.score > threshold]
            tf.summary.image(f"boxes/{index}", np.asarray(with_boxes(photo, objects))[None], epoch)
        return scores.get("box_ap", 0) + scores.get("attribute_map", 0)

    def save(self, folders: Sequence[Path], note: str) -> None:
        config = self.finder.config
        card = (
            f"# Attribute detector\n\n{len(config.classes)} classes and {len(config.attributes)} "
            f"attributes. Model-labelled: {', '.join(config.model_labelled) or 'none'}.\n\n{note}"
        )
        for folder in folders:
            self.finder.save(folder)
            write_whole(folder / "README.md", card.encode())
