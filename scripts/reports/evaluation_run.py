"""One preset on one data set."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text, write_whole
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.region_cache import read_regions
from keras_stylecap.data.source import Source
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.presets.config import WEIGHTS_FILE
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import DEFAULT_BAN_LIST
from keras_stylecap.text.lexicon import Words
from keras_stylecap.training.validation import Validator, references_by_photo
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.feature_extractor import PhotoFeatures
from keras_stylecap.vision.regions import Regions


class HeldOutBoxes(Settings):
    coco_val: BoxSource
    entities_test: BoxSource
    benchmark_words: Words


class HeldOut(Settings):
    flickr8k_test: Source
    coco_val: Source
    everyday_dev: Path = Path("everyday/dev.jsonl")
    flickr8k_train: Source | None = None
    senticap_test: Source | None = None
    flickrstyle_dev: tuple[Source, ...]
    boxes: HeldOutBoxes | None = None


class EvaluationRun:
    """Captions are kept in the folder `kept`, so that an interrupted report resumes."""

    def __init__(
        self, folder: Path, source: Source, root: Path, kept: Path, enforce_style: bool = True
    ) -> None:
        preset = Preset.load(folder)
        if not enforce_style:
            search = preset.config.search.changed(enforce_style=False)
            preset = replace(preset, config=preset.config.changed(search=search))
        self.config, self.kept = preset.config, kept
        by_photo = references_by_photo(source.read(root))
        self.photos, self.references = list(by_photo), list(by_photo.values())
        self.styles = preset.config.styles
        self.validator = Validator.of(preset, by_photo)
        entries = self.validator.entries
        if len(entries) < len(by_photo):
            raise DataError(f"Scores on {source.captions} need all of its photos.")
        self._identity = hashlib.sha256((folder / WEIGHTS_FILE).read_bytes())
        if preset.finder:
            self._identity.update(preset.finder.fingerprint.encode())
        self._identity.update(DEFAULT_BAN_LIST.read_bytes())
        self._identity.update(" ".join(entry.name for entry in entries.values()).encode())

    def remembered(self, style: str, key: object, compute: Callable[[], Any]) -> Any:
        digest = self._identity.copy()
        settings = (self.config.search_for(style), self.styles[style])
        digest.update(json.dumps([style, key, *(s.model_dump_json() for s in settings)]).encode())
        path = self.kept / f"{digest.hexdigest()}.json"
        if not path.exists():
            write_whole(path, json.dumps(compute()).encode())
        return json.loads(read_text(path))

    def written(
        self,
        style: str,
        n: int,
        photos: int | None = None,
        swap: bool = False,
        **changes: Any,
    ) -> list[list[str]]:
        """`n` captions of each of the first `photos` photos, with `changes` to the search.

        With `swap`, a photo's regions have the attributes of the next photo's.
        """
        options = self.validator.options(style, **changes)
        texts: list[list[str]] = self.remembered(
            style,
            [["written", n, photos, swap], changes],
            lambda: [self.validator.texts(x, options, n) for x in self._features(photos, swap)],
        )
        return texts

    def captions(self, style: str, photos: int | None = None, **changes: Any) -> list[str]:
        return ["".join(texts) for texts in self.written(style, 1, photos, **changes)]

    def scores(self, style: str) -> dict[str, float]:
        return accuracy(self.captions(style), self.references)

    @property
    def detector(self) -> DetectorConfig:
        assert self.validator.preset.finder
        return self.validator.preset.finder.config

    def regions(self, swap: bool = False) -> list[Regions]:
        """Each photo's own or, with `swap`, its own with the next photo's attributes."""
        found = [read_regions(self.validator.entries[photo]) for photo in self.photos]
        if not swap:
            return found
        return [
            replace(own, attributes=np.resize(other.attributes, own.attributes.shape))
            for own, other in zip(found, [*found[1:], found[0]], strict=True)
        ]

    def _features(self, photos: int | None, swap: bool = False) -> Iterable[PhotoFeatures]:
        """Read only when they are asked for, which remembered captions never do."""
        if swap:
            yield from map(
                self.validator.pipeline.extractor.from_stored, self.regions(swap)[:photos]
            )
        else:
            yield from map(self.validator.features, self.photos[:photos])
