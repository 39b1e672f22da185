"""How well a detector finds boxes and attributes."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from pycocotools import mask

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text
from keras_stylecap.core.results import Region
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.cache_folder import DEFAULT_ROOT
from keras_stylecap.data.detector_inputs import detector_inputs
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.training.calibration import names_subject
from keras_stylecap.training.detector_validator import DetectorValidator
from keras_stylecap.vision.region_finder import RegionFinder
from reports.everyday_table import reported_photos
from reports.markdown import table

_FIRST, _WHOLE_PHOTO = 3, 0.9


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


def names_table(folder: Path, entities: BoxSource, everyday: Path, root: Path) -> str:
    """Whether the regions that `detect` gives have the names that people or a model gave."""
    finder, photos = RegionFinder.load(folder), reported_photos(everyday)
    found = _regions(finder, [root / photo["image"] for photo in photos])
    named = [
        [r for r in regions[:_FIRST] if names_subject(" ".join(tokenize(r.label)), photo["names"])]
        for regions, photo in zip(found, photos, strict=True)
    ]
    in_part = [any(region.area <= _WHOLE_PHOTO for region in own) for own in named]

    coco = json.loads(read_text(root / entities.boxes))
    paths = {x["id"]: root / entities.photos / x["file_name"] for x in coco["images"]}
    sizes = {x["id"]: [x["width"], x["height"]] * 2 for x in coco["images"]}
    by_id = dict(zip(paths, _regions(finder, [*paths.values()]), strict=True))
    kinds = {x["id"]: x["name"] for x in coco["categories"]}
    hits: dict[str, list[bool]] = {"all": [], "clothing": [], "scene": []}
    for note in coco["annotations"]:
        box, regions = np.divide(note["bbox"], sizes[note["image_id"]]), by_id[note["image_id"]]
        kind = kinds[note["category_id"]]
        is_hit = any(_is_hit(r, box, note["phrases"], kind, finder.config.table) for r in regions)
        for key in {"all", kind} & set(hits):
            hits[key].append(is_hit)
    rows: list[tuple[str, list[bool]]] = [
        ("Everyday photos whose subject is among the first three regions", [*map(bool, named)]),
        ("The same, by a box of at most 90% of the photo", in_part),
        ("Boxes of Entities test that are found and rightly named", hits["all"]),
        ("The same, for clothes", hits["clothing"]),
        ("The same, for scenery", hits["scene"]),
    ]
    return table(["", "Of", "%"], [[name, f"{len(x):,}", 100 * fmean(x)] for name, x in rows])


def _is_hit(
    region: Region, box: np.ndarray, phrases: Sequence[str], kind: str, nouns: AttributeTable
) -> bool:
    x0, y0, x1, y1 = region.box
    if mask.iou([[x0, y0, x1 - x0, y1 - y0]], [box.tolist()], [0])[0, 0] < 0.5:
        return False
    names = [region.label, *map(" ".join, nouns.nouns_for(region.label))]
    is_said = any(names_subject(" ".join(tokenize(phrase)), names) for phrase in phrases)
    return is_said or (region.label, kind) == ("person", "people")


def _regions(finder: RegionFinder, photos: Sequence[Path]) -> list[list[Region]]:
    config = finder.config
    inputs = detector_inputs(photos, config.encoder, config.model.resnet, DEFAULT_ROOT)
    batches = (photos[i : i + inputs.batch_size] for i in range(0, len(photos), inputs.batch_size))
    return [found.described() for batch in batches for found in finder.name_each(inputs(batch))]


def _validator(folder: Path, source: BoxSource, root: Path) -> DetectorValidator:
    finder = RegionFinder.load(folder)
    config, records = finder.config, source.read(root, finder.config.table)
    photos = {record.photo for record in records}
    inputs = detector_inputs(photos, config.encoder, config.model.resnet, DEFAULT_ROOT)
    if inputs.readable != photos:
        raise DataError(f"Scores on {source.boxes} need all of its photos.")
    return DetectorValidator(finder, records, inputs)
