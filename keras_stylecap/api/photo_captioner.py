"""One checked request, answered for one photo after another."""

import difflib
import logging
import os
import secrets
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from keras_stylecap.core.errors import PhotoError, StylecapError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.core.runtime import check_not_forked
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.pipeline import CaptionPipeline, Captions
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.presets.preset import Preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.vocabulary import UNKNOWN
from keras_stylecap.vision.feature_extractor import PhotoFeatures
from keras_stylecap.vision.photos import Photo, read_photo
from keras_stylecap.vision.regions import Regions
from keras_stylecap.vision.resizing import OVERSAMPLING

logger = logging.getLogger(__name__)


class PhotoCaptioner:
    """Raises a `UsageError` if no caption of any photo could keep the request's constraints."""

    def __init__(self, preset: Preset, pipeline: CaptionPipeline, request: Request) -> None:
        self.preset, self.pipeline, self.request = preset, pipeline, request
        self.constraints = None
        room, include = request.shape.room(request.subject), request.include
        if include or request.avoid or request.subject or room:
            typed = [*include.values()]
            self.constraints = Constraints.of(
                [*include], request.avoid, request.at_least, typed, request.subject, room
            )
        if self.constraints and (include or request.avoid):
            for style in request.styles.values():
                if error := pipeline.error(self.constraints, SelectedOptions([style])).numpy():
                    raise UsageError(error.decode() + self._near([*include, *request.avoid]))
            # A name has capitals, so the rest may be typos.
            typed = [x for item in include.values() for x in item.split("|") if x.islower()]
            if near := self._near(typed):
                _warn_once(f"A word to include is new to the model, and goes in as typed.{near}")

    def read(self, given: Photo | Regions, name: str) -> Tensor | Regions:
        """All that is needed of a photo: its pixels, resized."""
        check_not_forked()
        config, extractor = self.preset.config, self.pipeline.extractor
        if not isinstance(given, Regions):
            config.check_reads_photos()
            image = read_photo(given, name, OVERSAMPLING * extractor.longest_side).image
            return extractor.resize(np.asarray(image))
        depth = self.preset.model.feature_dim
        if not config.is_imported or given.features.shape[1] != depth:
            wanted = f"features of width {depth}" if config.is_imported else "photos"
            raise UsageError(f"This model takes {wanted}, not these imported features.")
        return given

    def features(self, read: Tensor | Regions) -> PhotoFeatures:
        extractor = self.pipeline.extractor
        return extractor.from_stored(read) if isinstance(read, Regions) else extractor(read)

    def begin(self, photo: Any, name: str) -> Callable[[], list[Caption]]:
        """Reads the photo now, and leaves the rest, and any error, to a function for any thread."""
        where = os.fspath(photo) if isinstance(photo, str | os.PathLike) else name
        try:
            read = self.read(photo, name)
        except StylecapError as error:
            return partial(_raise, error)
        return lambda: self(self.features(read), where)

    def __call__(self, features: PhotoFeatures, where: str) -> list[Caption]:
        request, captions = self.request, []
        seed = str(secrets.randbits(63) if request.seed is None else request.seed)
        tags = self.pipeline.hashtags(features, request.avoid) if request.shape.hashtags else []
        by_style = self.pipeline.each_style(
            features, [*request.styles.values()], request.n, seed, self.constraints
        )
        for style, found in zip(request.styles, by_style, strict=True):
            own = _as_captions(found, style)
            if self.constraints and not own:
                limit = "max_chars" if request.shape.max_chars else "max_words"
                raise PhotoError(
                    f"Found no {style} caption of {where} that keeps the constraints. Raise "
                    f"{limit}, or ask for less. A caption never repeats a word at once."
                )
            if len(own) < request.n:
                message = "Found only %d of %d different %s captions of %r."
                logger.warning(message, len(own), request.n, style, where)
            captions += [request.shape(caption, tags) for caption in own]
        return captions

    def _near(self, items: list[str]) -> str:
        known = self.pipeline.vocabulary
        words = sorted(set(" ".join(items).replace("|", " ").split()))
        unknown = [word for word in words if known.encode([word])[1] == UNKNOWN][:5]
        near = [x for word in unknown for x in difflib.get_close_matches(word, known.words, n=4)]
        return f" Near words: {', '.join(near)}." if near else ""


def _raise(error: Exception) -> NoReturn:
    raise error


@lru_cache(64)
def _warn_once(message: str) -> None:
    logger.warning(message)


def _as_captions(found: Captions, style: str) -> list[Caption]:
    rows = (Captions._make(row) for row in zip(*(x.numpy() for x in found), strict=True))
    return [
        Caption(
            row.texts.decode(),
            style,
            float(row.scores),
            row.sentences.decode(),
            float(row.confidence) if row.confidence >= 0 else None,
            bool(row.finished),
            bool(row.retrieved),
        )
        for row in rows
    ]
