"""Presets in, captions out."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_stylecap.api.photo_captioner import PhotoCaptioner
from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.core.runtime import check_not_forked
from keras_stylecap.core.workers import in_order
from keras_stylecap.data.formats.choice import FormatName, choose_format
from keras_stylecap.data.output_file import OutputFile
from keras_stylecap.data.photo_tasks import PhotoResult, caption_task, list_tasks
from keras_stylecap.data.read_ahead import attempt_each
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.search_settings import MAX_WORDS, Grounding, Method, SearchSettings
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.graph_ops import start_xla
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.ban_list import BanList, Bans
from keras_stylecap.text.phrases import Avoid, Include
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.image_encoder import fastest_precision
from keras_stylecap.vision.photo_lists import is_several
from keras_stylecap.vision.photos import Photo, is_file, load_photo, photo_bytes, photo_name
from keras_stylecap.vision.precision import ExportPrecision, Precision, check_precision
from keras_stylecap.vision.regions import Regions

if TYPE_CHECKING:
    from keras_stylecap.api.explanation import Explanation


class Captioner:
    """Captions photos with a trained model. Make one with `from_preset`.

    It pickles with its weights, and a copy loads them when it is first used.

    Example:
        >>> captioner = Captioner.from_preset("senti_attend")
        >>> captioner.generate("dog.jpg", style="positive")[0].text
    """

    def __init__(
        self,
        preset: Preset,
        ban_list: BanList,
        precision: Precision | None = None,
        fast: bool = False,
    ) -> None:
        check_precision(preset.encoder, precision, fast)
        self._preset, self._ban_list = preset, ban_list
        self._precision, self._fast = "int8" if fast else precision, fast

    def __getstate__(self) -> dict[str, Any]:
        files = vars(self).get("_files") or self._preset.files()
        return {"_files": files} | {x: vars(self)[x] for x in ("_ban_list", "_precision", "_fast")}

    @cached_property
    def _preset(self) -> Preset:
        """Of a copy. An error while unpickling would hang a pool of processes."""
        check_not_forked()
        return Preset.from_files(vars(self)["_files"])

    @cached_property
    def _pipeline(self) -> CaptionPipeline:
        start_xla()
        return self._preset.pipeline(self._ban_list, precision=self.precision, fast=self._fast)

    @cached_property
    def _checked(self) -> dict[str, PhotoCaptioner]:
        """The last request, by its JSON: checking words to include takes longer than a photo."""
        return {}

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = "senti_attend",
        *,
        ban_list: Bans | None = None,
        no_default_bans: bool = False,
        precision: Precision | None = None,
        fast: bool = False,
    ) -> "Captioner":
        """Loads a shipped preset by its name, or a preset's directory.

        Args:
            preset: The name or the directory.
            ban_list: A file with one word a line, or a list of words or of `Path`s to such files.
                It adds to the default.
            no_default_bans: Lifts the default list. The rules that depend on the photo stay.
            precision: The encoder's: `float32`, `bfloat16` or `int8`. Default: int8 for a model
                with concepts on a processor with VNNI and no GPU, and otherwise float32.
            fast: int8 on a smaller picture, whose captions are less accurate.
        """
        check_not_forked()
        banned = BanList.of(ban_list, no_default_bans)
        return cls(Preset.load(find_preset(preset)), banned, precision, fast)

    @property
    def styles(self) -> tuple[str, ...]:
        return tuple(self._preset.config.styles)

    @property
    def precision(self) -> Precision:
        """The one that the encoder runs in."""
        # A model without concepts has only the grid, whose rounding has not been shown harmless.
        encoder = self._preset.encoder if self._preset.config.has_concepts else None
        return self._precision or fastest_precision(encoder)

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
            return self._for(**options).begin(photos, "the photo")()
        results = list(self._each(photos, options, return_errors=True, ahead=True))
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
        """Each photo's list of `Caption`, in order.

        It takes the options of `generate`, and checks them at once. Several photos of a list are
        worked on at a time. An iterator is advanced only when its next result is asked for.

        Args:
            return_errors: A photo that fails gives its `PhotoError`, and does not raise it.
        """
        photos = photos if is_several(photos) else [photos]
        options["style"] = style
        return self._each(photos, options, return_errors, ahead=isinstance(photos, Sized))

    def _each(
        self, photos: Any, options: dict[str, Any], return_errors: bool, ahead: bool
    ) -> Iterator[list[Caption] | PhotoError]:
        caption = self._for(**options)

        def result(answer: Callable[[], list[Caption]]) -> list[Caption] | PhotoError:
            try:
                return answer()
            except PhotoError as error:
                if not return_errors:
                    raise
                return error.with_traceback(None)

        begun = map(caption.begin, photos, map("photos[{}]".format, count()))
        # Unlike a generator, this goes on after it has raised.
        return map(result, in_order(operator.call, begun) if ahead else begun)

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
            return list(attempt_each(tasks, work))
        if os.path.realpath(output) == os.path.realpath(table):
            raise UsageError("output must be another file than the table.")
        kind, results = choose_format(format, tasks, Path(output)), []
        styles = [style] if isinstance(style, str) else style
        with OutputFile(
            Path(output), kind, [*map(kind.admitted, tasks)], styles, overwrite
        ) as file:
            for result in attempt_each(file.left, work):
                results.append(result)
                file.add(result)
        return results

    def explain(
        self,
        photo: Photo,
        style: str | None = None,
        *,
        seed: int | None = None,
        text: str | None = None,
        **options: Any,
    ) -> "Explanation":
        """Where each word looked: of `text`, or of what `generate` gives with these options.

        With a latent, the attention is taken at the prior's mean, as the caption's score is.
        """
        from keras_stylecap.api.explanation import explain

        if unknown := set(options) - {"include", "avoid", "at_least", *SearchSettings.model_fields}:
            raise UsageError(f"explain takes no {', '.join(sorted(unknown))}.")
        caption = self._for(style=style, seed=seed, **options)
        if len(styles := caption.request.styles) > 1 or isinstance(photo, Regions):
            raise UsageError("explain takes one photo and one style.")
        self._preset.config.check_reads_photos()
        name = photo_name(photo)
        if is_file(photo) and not os.path.isfile(name):  # A pipe cannot be read twice.
            photo = photo_bytes(photo)
        image, features = load_photo(photo, name), caption.features(caption.read(photo, name))
        if text is None:
            text = "".join(map(str, caption(features, name)))
        elif not 0 < len(tokenize(text)) <= 2 * MAX_WORDS:
            raise UsageError(f"text must have from 1 to {2 * MAX_WORDS} words.")
        used = self._pipeline.options_for(features, SelectedOptions([*styles.values()]))
        return explain(self._preset, self._pipeline, image, features, used, text)

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        n: int = 5,
        xla: bool = False,
        precision: ExportPrecision = "float32",
    ) -> Path:
        """Writes the next version of a SavedModel for TF Serving, and returns its directory.

        Args:
            folder: The model's base path, which holds the numbered versions.
            n: How many captions of a photo the `sample` signature gives.
            xla: Compile with XLA, which the server must be told to allow.
            precision: The encoder's, whatever this captioner's own is: `float32` or `bfloat16`.
        """
        from keras_stylecap.serving.saved_model import write_saved_model

        check_not_forked()
        folder = Path(folder).expanduser()
        return write_saved_model(self._preset, self._ban_list, folder, n, xla, precision)

    def _for(self, **options: Any) -> PhotoCaptioner:
        check_not_forked()
        request = Request.of(self._preset.config, **options)
        key = request.model_dump_json()
        caption = self._checked.get(key) or PhotoCaptioner(self._preset, self._pipeline, request)
        self._checked = {key: caption}
        return caption
