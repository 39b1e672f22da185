"""Presets in, captions out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

from keras_stylecap.api.explanation import Explanation, explain
from keras_stylecap.api.photo_captioner import PhotoCaptioner
from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.core.runtime import check_not_forked
from keras_stylecap.data.formats.choice import FormatName, choose_format
from keras_stylecap.data.output_file import OutputFile
from keras_stylecap.data.photo_tasks import PhotoResult, attempt, caption_task, list_tasks
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.search_settings import MAX_WORDS, Grounding, Method, SearchSettings
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.graph_ops import start_xla
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.phrases import Avoid, Include
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.photo_lists import is_several
from keras_stylecap.vision.photos import Photo, load_photo
from keras_stylecap.vision.regions import Regions


class Captioner:
    """Captions photos with a trained model. Make one with `from_preset`.

    It pickles with its weights, and a copy loads them when it is first used.

    Example:
        >>> captioner = Captioner.from_preset("senti_attend")
        >>> captioner.generate("dog.jpg", style="positive")[0].text
    """

    def __init__(self, preset: Preset, ban_list: BanList) -> None:
        self._preset, self._ban_list = preset, ban_list

    def __getstate__(self) -> dict[str, Any]:
        files = vars(self).get("_files") or self._preset.files()
        return {"_files": files, "_ban_list": self._ban_list}

    @cached_property
    def _preset(self) -> Preset:
        """Of a copy. An error while unpickling would hang a pool of processes."""
        check_not_forked()
        return Preset.from_files(vars(self)["_files"])

    @cached_property
    def _pipeline(self) -> CaptionPipeline:
        start_xla()
        return self._preset.pipeline(self._ban_list)

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = "senti_attend",
        *,
        ban_list: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        no_default_bans: bool = False,
    ) -> "Captioner":
        """Loads a shipped preset by its name, or a preset's directory.

        Args:
            preset: The name or the directory.
            ban_list: A file with one word a line, or a list of words or of `Path`s to such files.
                It adds to the default.
            no_default_bans: Lifts the default list. The rules that depend on the photo stay.
        """
        check_not_forked()
        banned = BanList() if no_default_bans else BanList.load()
        given = [Path(ban_list)] if isinstance(ban_list, str | os.PathLike) else [*(ban_list or ())]
        for file in (x for x in given if isinstance(x, os.PathLike)):
            banned |= BanList.load(Path(file))
        banned |= BanList.parse(x for x in given if isinstance(x, str))
        return cls(Preset.load(find_preset(preset)), banned)

    @property
    def styles(self) -> tuple[str, ...]:
        return tuple(self._preset.config.styles)

    @property
    def model(self) -> CaptionModel[Any]:
        return self._preset.model

    def generate(
        self,
        photos: Photo | Regions | Iterable[Photo | Regions],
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
        subject: str | None = None,
        prefix: str | None = None,
        suffix: str | None = None,
        hashtags: int | None = None,
        max_chars: int | None = None,
        plain: bool = False,
    ) -> list[Any]:
        """A list of `Caption` for one photo, or one such list for each of several photos.

        Captions come style by style, best first. An option left `None` has the preset's value.

        Args:
            photos: A path, bytes, an open file, a PIL image, or a uint8 array or tensor. Or any
                iterable of them, or a batch [N, H, W, 3]. A model trained on imported features
                takes the regions from `read_bottom_up` instead.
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
            include: Words, phrases and names that every caption has. An item that is a list, or
                has `|` in it, is met by any one of its parts. Implies `beam`.
            avoid: Words and phrases that no caption has.
            at_least: How many items of `include` are enough. Default: all.
            grounding: Which detected attributes a caption must say, in a model with a detector:
                `none`, any one (`weak`), a different one in each caption (`individual`), or one
                for each of two objects (`several`). All but `none` imply `beam`.
            subject: A name that takes the place of the photo's subject. Implies `beam`.
            prefix: Text before each sentence.
            suffix: Text after it.
            hashtags: Up to this many of the photo's sure concepts come last.
            max_chars: The longest `sentence`, with all of these. None is cut to fit.
            plain: Each `sentence` is in lower case and without punctuation, as its `text` is.

        Raises:
            UsageError: An option is unknown or out of range, or no caption can keep the
                constraints.
            PhotoError: A photo is unreadable, or the search found it no caption that keeps the
                constraints. The rest of a list is captioned first, and is in the error's `results`.
        """
        options = {name: x for name, x in locals().items() if name not in ("self", "photos")}
        if not is_several(photos):
            return self._for(**options)(photos, "the photo")
        results = list(self.generate_iter(photos, return_errors=True, **options))
        PhotoError.raise_if_among(results)
        return results

    def generate_iter(
        self,
        photos: Any,
        style: str | Sequence[str] | None = None,
        *,
        return_errors: bool = False,
        **options: Any,
    ) -> Iterator[Any]:
        """Each photo's list of `Caption`, in order. A photo is read only when its turn comes.

        It takes the options of `generate`, and checks them at once.

        Args:
            return_errors: A photo that fails gives its `PhotoError`, and does not raise it.
        """
        caption = self._for(style=style, **options)

        def result(photo: Any, index: int) -> list[Caption] | PhotoError:
            try:
                return caption(photo, f"photos[{index}]")
            except PhotoError as error:
                if not return_errors:
                    raise
                return error.with_traceback(None)

        # Unlike a generator, this goes on after it has raised.
        return map(result, photos if is_several(photos) else [photos], count())

    def generate_table(
        self,
        table: str | os.PathLike[str],
        style: str | Sequence[str] | None = None,
        *,
        output: str | os.PathLike[str] | None = None,
        format: FormatName | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> list[PhotoResult]:
        """As `stylecap caption --table`, with the options of `generate`.

        Returns:
            For each row that `output` did not have yet: its `task`, with the `file` and the
            table's `cells`, and the captions that were `found`, or else its `error`.
        """
        self._for(style=style, **options)
        work = partial(caption_task, self.generate, {"style": style, **options})
        tasks = list_tasks([], tables=[Path(table)])
        if output is None:
            return [attempt(task, work) for task in tasks]
        if os.path.realpath(output) == os.path.realpath(table):
            raise UsageError("output must be another file than the table.")
        kind, results = choose_format(format, tasks, Path(output)), []
        styles = [style] if isinstance(style, str) else style
        with OutputFile(
            Path(output), kind, [*map(kind.admitted, tasks)], styles, overwrite
        ) as file:
            for task in file.left:
                results.append(attempt(task, work))
                file.add(results[-1])
        return results

    def explain(
        self,
        photo: Photo,
        style: str | None = None,
        *,
        seed: int | None = None,
        text: str | None = None,
        **options: Any,
    ) -> Explanation:
        """Where each word looked: of `text`, or of what `generate` gives with these options.

        With a latent, the attention is taken at the prior's mean, as the caption's score is.
        """
        if unknown := set(options) - {"include", "avoid", "at_least", *SearchSettings.model_fields}:
            raise UsageError(f"explain takes no {', '.join(sorted(unknown))}.")
        caption = self._for(style=style, seed=seed, **options)
        if len(styles := caption.request.styles) > 1 or isinstance(photo, Regions):
            raise UsageError("explain takes one photo and one style.")
        self._preset.config.check_reads_photos()
        image = load_photo(photo)
        features = caption.features(image, "the photo")
        if text is None:
            text = "".join(map(str, caption(photo, "the photo", features)))
        elif not 0 < len(tokenize(text)) <= 2 * MAX_WORDS:
            raise UsageError(f"text must have from 1 to {2 * MAX_WORDS} words.")
        used = self._pipeline.options_for(features, SelectedOptions([*styles.values()]))
        return explain(self._preset, self._pipeline, image, features, used, text)

    def export(self, folder: str | os.PathLike[str], *, n: int = 5, xla: bool = False) -> Path:
        """Writes the next version of a SavedModel for TF Serving, and returns its directory.

        Args:
            folder: The model's base path, which holds the numbered versions.
            n: How many captions of a photo the `sample` signature gives.
            xla: Compile with XLA, which the server must be told to allow.
        """
        from keras_stylecap.serving.saved_model import write_saved_model

        check_not_forked()
        return write_saved_model(self._preset, self._ban_list, Path(folder).expanduser(), n, xla)

    def _for(self, **options: Any) -> PhotoCaptioner:
        check_not_forked()
        request = Request.of(self._preset.config, **options)
        return PhotoCaptioner(self._preset, self._pipeline, request)
