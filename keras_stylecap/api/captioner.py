"""Presets in, captions out."""

import difflib
import logging
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_stylecap.api.explanation import Explanation, explain
from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.pipeline import Captions
from keras_stylecap.generation.search_settings import Grounding, Method, SearchSettings
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.phrases import Avoid, Include
from keras_stylecap.vision.feature_extractor import PhotoFeatures
from keras_stylecap.vision.photos import Photo, load_photo
from keras_stylecap.vision.regions import Regions

logger = logging.getLogger(__name__)


class Captioner:
    """Captions photos with a trained model. Make one with `from_preset`.

    Example:
        >>> captioner = Captioner.from_preset("senti_attend")
        >>> captioner.generate("dog.jpg", style="positive")[0].text
    """

    def __init__(self, preset: Preset, ban_list: BanList) -> None:
        self._preset, self._ban_list = preset, ban_list
        self._pipeline = preset.pipeline(ban_list)

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = "senti_attend",
        *,
        ban_list: str | os.PathLike[str] | Iterable[str] | None = None,
        no_default_bans: bool = False,
    ) -> "Captioner":
        """Loads a shipped preset by its name, or a preset's directory.

        Args:
            preset: The name or the directory.
            ban_list: A file with one word a line, or a list of words. It adds to the default.
            no_default_bans: Lifts the default list. The rules that depend on the photo stay.
        """
        banned = BanList() if no_default_bans else BanList.load()
        if isinstance(ban_list, str | os.PathLike):
            banned |= BanList.load(Path(ban_list))
        elif ban_list is not None:
            banned |= BanList.parse(ban_list)
        return cls(Preset.load(find_preset(preset)), banned)

    @property
    def styles(self) -> tuple[str, ...]:
        return tuple(self._preset.config.styles)

    @property
    def model(self) -> CaptionModel[Any]:
        return self._preset.model

    def generate(
        self,
        photos: Photo | Regions | Sequence[Photo | Regions],
        style: str | Sequence[str] | None = None,
        *,
        n: int = 1,
        seed: int | None = None,
        method: Method | None = None,
        beam_width: int | None = None,
        length_penalty: float | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        max_words: int | None = None,
        guidance: float | None = None,
        diversity: float | None = None,
        strength: float | None = None,
        include: Include | None = None,
        avoid: Avoid | None = None,
        at_least: int | None = None,
        grounding: Grounding | None = None,
        plain: bool = False,
    ) -> list[Any]:
        """A list of `Caption` for one photo, or one such list for each of a list of photos.

        Captions come style by style, best first. An option left `None` has the preset's value.

        Args:
            photos: A path, bytes, a PIL image or a uint8 array, or a list of them. A model trained
                on imported features takes the regions from `read_bottom_up` instead.
            style: A style or a list of styles, which share one encoder pass. Default: neutral.
            n: How many different captions in each style, 100 at most.
            seed: Makes the draws of latents and of samples repeatable.
            method: `beam`, `greedy` or `sample`.
            beam_width: Beams kept, 100 at most. Implies `beam`.
            length_penalty: Higher favours longer captions.
            temperature: Higher is more varied and less accurate. Implies `sample`.
            top_p: The share of probability that is sampled from. Implies `sample`.
            max_words: The longest caption, 64 at most.
            guidance: Higher makes a style stronger, and the caption less accurate.
            diversity: The standard deviation of the latents, in a model that has them.
            strength: From 0, which is neutral, to 1, the whole style.
            include: Words and phrases that every caption has. An item that is a list, or has
                `|` in it, is met by any one of its parts. Implies `beam`.
            avoid: Words and phrases that no caption has.
            at_least: How many items of `include` are enough. Default: all.
            grounding: Which detected attributes a caption must say, in a model with a detector:
                `none`, any one (`weak`), a different one in each caption (`individual`), or one
                for each of two objects (`several`). All but `none` imply `beam`.
            plain: Each `sentence` is the same as its `text`.

        Raises:
            UsageError: An option is unknown or out of range, or no caption can keep the
                constraints.
            PhotoError: A photo is unreadable, or the search found it no caption that keeps the
                constraints. The rest of a list is captioned first, and is in the error's `results`.
        """
        request = self._request(
            style,
            n,
            seed,
            include,
            avoid,
            at_least,
            method=method,
            beam_width=beam_width,
            length_penalty=length_penalty,
            temperature=temperature,
            top_p=top_p,
            max_words=max_words,
            guidance=guidance,
            diversity=diversity,
            strength=strength,
            grounding=grounding,
            plain=plain,
        )
        if not isinstance(photos, list | tuple):
            return self._caption(photos, "the photo", request)
        results: list[list[Caption] | PhotoError] = []
        for index, photo in enumerate(photos):
            try:
                results.append(self._caption(photo, f"photos[{index}]", request))
            except PhotoError as error:
                results.append(error)
        if failures := [str(result) for result in results if isinstance(result, PhotoError)]:
            summary = PhotoError("\n".join(failures))
            summary.results = results
            raise summary
        return results

    def explain(
        self, photo: Photo, style: str | None = None, *, seed: int | None = None, **options: Any
    ) -> Explanation:
        """The caption that `generate` gives with these options, and where each word looked.

        With a latent, the attention is taken at the prior's mean, as the caption's score is.
        """
        if unknown := set(options) - {"include", "avoid", "at_least", *SearchSettings.model_fields}:
            raise UsageError(f"explain takes no {', '.join(sorted(unknown))}.")
        request = self._request(style, 1, seed, **options)
        if len(request.styles) > 1 or isinstance(photo, Regions):
            raise UsageError("explain takes one photo and one style.")
        self._preset.config.check_reads_photos()
        image = load_photo(photo)
        features = self._features(image, "the photo")
        captions = self._caption(photo, "the photo", request, features)
        options_used = self._pipeline.options_for(
            features, SelectedOptions([*request.styles.values()])
        )
        return explain(self._preset, image, features, options_used, "".join(map(str, captions)))

    def export(self, folder: str | os.PathLike[str], *, n: int = 5, xla: bool = False) -> Path:
        """Writes the next version of a SavedModel for TF Serving, and returns its directory.

        Args:
            folder: The model's base path, which holds the numbered versions.
            n: How many captions of a photo the `sample` signature gives.
            xla: Compile with XLA, which the server must be told to allow.
        """
        from keras_stylecap.serving.saved_model import write_saved_model

        return write_saved_model(self._preset, self._ban_list, Path(folder).expanduser(), n, xla)

    def _request(self, *arguments: Any, **options: Any) -> Request:
        request = Request.of(self._preset.config, *arguments, **options)
        if constraints := _constraints(request):
            for style in request.styles.values():
                if error := self._pipeline.error(constraints, SelectedOptions([style])).numpy():
                    raise UsageError(error.decode() + self._near_words(request))
        return request

    def _near_words(self, request: Request) -> str:
        known = self._pipeline.vocabulary.words
        typed = " ".join([*request.include, *request.avoid]).replace("|", " ").split()
        unknown = sorted(set(typed) - set(known))[:5]
        near = [x for word in unknown for x in difflib.get_close_matches(word, known, n=4)]
        return f" Near words: {', '.join(near)}." if near else ""

    def _features(self, given: Photo | Regions, name: str) -> PhotoFeatures:
        config, extractor = self._preset.config, self._pipeline.extractor
        if not isinstance(given, Regions):
            config.check_reads_photos()
            return extractor(extractor.resize(np.asarray(load_photo(given, name))))
        depth = self.model.feature_dim
        if not config.is_imported or given.features.shape[1] != depth:
            wanted = f"features of width {depth}" if config.is_imported else "photos"
            raise UsageError(f"This model takes {wanted}, not these imported features.")
        return extractor.from_stored(given)

    def _caption(
        self, photo: Any, name: str, request: Request, features: PhotoFeatures | None = None
    ) -> list[Caption]:
        features, constraints = features or self._features(photo, name), _constraints(request)
        seed = str(secrets.randbits(63) if request.seed is None else request.seed)
        where = os.fspath(photo) if isinstance(photo, str | os.PathLike) else name
        captions = []
        for style, options in request.styles.items():
            found = self._pipeline(
                features, SelectedOptions([options]), request.n, seed, constraints
            )
            texts, arrays = self._pipeline.texts(found), [values.numpy() for values in found]
            if constraints and not texts:
                raise PhotoError(
                    f"Found no {style} caption of {where} that keeps the constraints. Raise "
                    "max_words, or ask for less. A caption never repeats a word at once."
                )
            if len(texts) < request.n:
                message = "Found only %d of %d different %s captions of %r."
                logger.warning(message, len(texts), request.n, style, where)
            for index, text in enumerate(texts):
                row = Captions._make(values[index] for values in arrays)
                confidence = float(row.confidence) if row.confidence >= 0 else None
                details = (
                    row.sentences.decode(),
                    confidence,
                    bool(row.finished),
                    bool(row.retrieved),
                )
                captions.append(Caption(text, style, float(row.scores), *details))
        return [caption.as_plain() for caption in captions] if request.plain else captions


def _constraints(request: Request) -> Constraints | None:
    if not (request.include or request.avoid):
        return None
    return Constraints.of(request.include, request.avoid, request.at_least)
