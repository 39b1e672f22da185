"""One preset on one data set."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text, write_whole
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.source import Source
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.generation.writer import best_texts
from keras_stylecap.presets.config import WEIGHTS_FILE
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import DEFAULT_BAN_LIST
from keras_stylecap.text.lexicon import Words
from keras_stylecap.training.validation import Validator, references_by_photo


class HeldOutBoxes(Settings):
    coco_val: BoxSource
    entities_test: BoxSource
    benchmark_words: Words


class HeldOut(Settings):
    flickr8k_test: Source
    coco_val: Source
    flickr8k_train: Source | None = None
    senticap_test: Source | None = None
    flickrstyle_dev: tuple[Source, ...]
    boxes: HeldOutBoxes | None = None


class Trial:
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

    def candidates(
        self, style: str, n: int, photos: int | None = None, **changes: Any
    ) -> list[list[tuple[tuple[str, ...], float]]]:
        """Of the first `photos` photos, with `changes` to the search."""
        pools = self.remembered(
            style,
            [n, photos, changes],
            lambda: self.validator.candidates(self.photos[:photos], style, n, **changes),
        )
        return [[(tuple(words), score) for words, score in pool] for pool in pools]

    def captions(self, style: str, photos: int | None = None, **changes: Any) -> list[str]:
        pools = self.candidates(style, 1, photos, **changes)
        return [next(iter(best_texts(pool, 1, 0)), "") for pool in pools]

    def scores(self, style: str) -> dict[str, float]:
        return accuracy(self.captions(style), self.references)
