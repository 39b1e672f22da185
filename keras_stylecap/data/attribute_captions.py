"""Model-labelled captions: a data set's own, with the attributes that a detector saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from keras_stylecap.data.record import Record
from keras_stylecap.data.region_cache import read_regions
from keras_stylecap.text.attribute_augmentation import AttributeAugmenter
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.vision.detector_config import DetectorConfig


def with_attributes(
    records: Sequence[Record], entries: Mapping[Path, Path], detector: DetectorConfig, seed: int
) -> list[Record]:
    """One new record for each that an attribute fits into."""
    seen: dict[Path, dict[str, set[str]]] = {}
    for photo in dict.fromkeys(record.photo for record in records):
        objects = seen[photo] = {}
        for region in read_regions(entries[photo]).prominent(detector.model.score_threshold):
            # A noun could mean any of two dogs, so it gets only what both have.
            own = set(region.attributes)
            objects[region.label] = objects.get(region.label, own) & own
    counts = Counter(name for objects in seen.values() for own in objects.values() for name in own)
    augment = AttributeAugmenter(detector.table, counts, seed)
    augmented = []
    for record in records:
        words = tuple(tokenize(record.text))
        if (longer := augment(words, seen[record.photo])) != words:
            augmented.append(record._replace(text=detokenize(longer)))
    return augmented
