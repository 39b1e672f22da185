"""How well a detector finds boxes and attributes."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.detector_inputs import detector_inputs
from keras_stylecap.training.config import MachineSettings
from keras_stylecap.training.detector_validator import DetectorValidator
from keras_stylecap.vision.region_finder import RegionFinder
from reports.markdown import table


def boxes_table(folder: Path, source: BoxSource, root: Path) -> str:
    validator = _validator(folder, source, root)
    photos = validator.with_labels
    counts = [f"{len(photos):,}", f"{sum(len(photo.boxes) for photo in photos):,}"]
    header = ["", "Photos", "Boxes", "AP", "AP50", "Large objects in the top 10, %"]
    return table(header, [["COCO val", *counts, *validator.box_scores().values()]])


def attributes_table(folder: Path, source: BoxSource, root: Path, listed: Sequence[str]) -> str:
    scores = _validator(folder, source, root).attribute_scores()
    on_list = {word: scores[word] for word in listed if word in scores}
    rows = [
        [
            name,
            len(words),
            fmean(word.average_precision for word in words.values()),
            fmean(word.chance for word in words.values()),
        ]
        for name, words in (
            ("The benchmark's words", on_list),
            ("All the detector's words", scores),
        )
    ]
    ranked = sorted(on_list.items(), key=lambda item: -item[1].average_precision)
    each = ", ".join(f"{word} {score.average_precision:.0f}" for word, score in ranked)
    header = ["Entities test, boxes given", "With 10 positives or more", "mAP", "Chance"]
    return f"{table(header, rows)}\n\nAP by word: {each}."


def _validator(folder: Path, source: BoxSource, root: Path) -> DetectorValidator:
    finder = RegionFinder.load(folder)
    config, records = finder.config, source.read(root, finder.config.table)
    photos = {record.photo for record in records}
    cache = MachineSettings().feature_cache
    inputs = detector_inputs(photos, config.encoder, config.model.resnet, cache)
    if inputs.readable != photos:
        raise DataError(f"Scores on {source.boxes} need all of its photos.")
    return DetectorValidator(finder, records, inputs)
