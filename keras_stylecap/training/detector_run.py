"""Trains the detector from a config, with Keras's `fit`."""

import hashlib
import math
from functools import partial
from pathlib import Path
from statistics import fmean

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.models.detector.attribute_detector import AttributeDetector
from keras_stylecap.training.checkpoint import open_run
from keras_stylecap.training.detector_config import DetectorTrainingConfig
from keras_stylecap.training.detector_corpus import DetectorCorpus
from keras_stylecap.training.detector_validation import DetectorValidator
from keras_stylecap.training.epoch_end import EpochEnd
from keras_stylecap.training.epochs import fit_epochs
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.vision.drawing import scaled, with_boxes
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.region_finder import RegionFinder

SAMPLE_PHOTOS = 8
_SCALE_PHOTOS = 300


def fit_detector(
    config_file: Path,
    data: Path,
    out: Path | None,
    replicas: Replicas | None = None,
    profile: tuple[int, int] | None = None,
) -> str:
    """Starts or resumes a run, and says where its best detector is."""
    replicas = replicas or Replicas()
    config = DetectorTrainingConfig.from_yaml(config_file)
    run = DetectorRun(config, data, out or Path("runs") / config_file.stem)
    keras.utils.set_random_seed(config.fit.seed)
    finder = RegionFinder(run.corpus.detector)
    fit_epochs(run, finder.model, partial(_DetectorEpochEnd, run, finder), replicas, profile)
    if not replicas.is_chief:
        return "Done. The chief has the detector."
    return f"The best detector is in {run.folder / 'best'}."


class DetectorRun:
    """Starts in an empty `folder`, or resumes the run that is there."""

    def __init__(self, config: DetectorTrainingConfig, data: Path, folder: Path) -> None:
        self.config = config
        self.folder = folder
        self.checkpoint, progress = open_run(folder, config)
        self.corpus = DetectorCorpus(config, data)
        given = [
            (box.box, box.label, sorted(box.attributes or ()))
            for records in self.corpus.given
            for record in records
            for box in record.boxes
        ]
        digest = hashlib.sha256(repr(given).encode()).hexdigest()
        if progress.captions_digest not in ("", digest):
            raise DataError(f"The training boxes have changed since the run in {folder} began.")
        self.progress = progress.changed(captions_digest=digest)

    def prepare(self, model: AttributeDetector) -> None:
        batches = self.corpus.training_batches()
        photos = batches.photos[:: math.ceil(len(batches.photos) / _SCALE_PHOTOS)]
        features = self.corpus.inputs(photos) if self.corpus.detector.encoder else {}
        model.adapt((batches.labels["attributes"] > 0).sum(axis=(0, 1)), **features)


class _DetectorEpochEnd(EpochEnd):
    def __init__(self, run: DetectorRun, finder: RegionFinder) -> None:
        super().__init__(run, finder.model)
        self.corpus, self.finder = run.corpus, finder
        self.validator = DetectorValidator(finder, run.corpus.validation, run.corpus.inputs)

    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        scores = self.validator.box_scores()
        # A small set may have no attribute with enough positives for a steady score.
        if words := self.validator.attribute_scores() or self.validator.attribute_scores(1):
            scores["attribute_map"] = fmean(word.average_precision for word in words.values())
        logs.update({f"val_{name}": score for name, score in scores.items()})
        records = self.corpus.validation
        for index, record in enumerate(records[:: math.ceil(len(records) / SAMPLE_PHOTOS)]):
            photo = scaled(load_photo(record.photo), 350)
            [found] = self.finder.find_each(self.corpus.inputs([record.photo]))
            threshold = self.finder.config.model.score_threshold
            objects = [r for r in found.described(*photo.size) if r.score > threshold]
            tf.summary.image(f"boxes/{index}", np.asarray(with_boxes(photo, objects))[None], epoch)
        return scores.get("box_ap", 0) + scores.get("attribute_map", 0)

    def save_best(self, folder: Path, epoch: int, logs: dict[str, float]) -> None:
        self.finder.save(folder)
        config = self.finder.config
        scores = [f"{k} {v:.1f}" for k, v in logs.items() if "val_" in k and "loss" not in k]
        card = (
            f"# Attribute detector\n\n{len(config.classes)} classes and {len(config.attributes)} "
            f"attributes. Model-labelled: {', '.join(config.model_labelled) or 'none'}. After "
            f"epoch {epoch + 1}: {', '.join(scores)}.\n\n## Settings\n\n{self.settings}"
        )
        write_whole(folder / "README.md", card.encode())
