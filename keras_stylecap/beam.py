"""Captions photos on many machines, with Apache Beam. It needs the `beam` extra."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.io import fileio
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.ml.inference.base import ModelHandler, RunInference

from keras_stylecap import Captioner
from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.data.folders import is_listed
from keras_stylecap.data.formats.json_lines import JsonLines
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask
from keras_stylecap.data.read_ahead import attempt_each
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList, Bans
from keras_stylecap.vision.photos import named_file
from keras_stylecap.vision.precision import Precision

CAPTIONS, FAILED = "captions", "failed"
_BATCH = 64  # Photos, of which a worker holds only a few at a time.


class CaptionPhotos(beam.PTransform):
    """From paths to the lines of `stylecap caption --format jsonl`, as `captions` and `failed`.

    It checks its arguments when it is made. They are those of `Captioner.from_preset` and of
    `Captioner.generate`, and the preset's directory may be on any of Beam's file systems.

    Example:
        >>> lines = pipeline | MatchPhotos("gs://shop/photos/**") | CaptionPhotos(style="positive")
        >>> lines.captions | beam.io.WriteToText("gs://shop/captions", ".jsonl")
    """

    def __init__(
        self,
        preset: str | os.PathLike[str] = "senti_attend",
        *,
        ban_list: Bans | None = None,
        no_default_bans: bool = False,
        precision: Precision | None = None,
        fast: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        banned = BanList.of(ban_list, no_default_bans)  # Its files may be on this machine alone.
        self._handler = _Handler(os.fspath(preset), banned, precision, fast, options)
        self._handler.load_model().generate([], **options)

    def expand(self, paths: Any) -> Any:
        found = paths | RunInference(self._handler)
        return found | beam.ParDo(_as_line).with_outputs(FAILED, main=CAPTIONS)


class MatchPhotos(beam.PTransform):
    """The paths of a pattern's photos, spread over the workers.

    As in a folder, it passes over other suffixes, hidden files and thumbnails. A pattern that
    matches no file is an error.
    """

    def __init__(self, pattern: str) -> None:
        super().__init__()
        self._pattern = pattern

    def expand(self, pipeline: Any) -> Any:
        # What the pattern names outright is wanted, even a hidden folder.
        named = len(os.path.dirname(self._pattern.split("*")[0]))
        return (
            pipeline
            | fileio.MatchFiles(self._pattern, fileio.EmptyMatchTreatment.DISALLOW)
            | beam.Map(lambda file: file.path)
            | beam.Filter(lambda path: is_listed(path[named:]))
            | beam.Reshuffle()
        )


class _Handler(ModelHandler[str, PhotoResult, Captioner]):
    """Beam loads it once in each worker process."""

    def __init__(
        self,
        preset: str,
        ban_list: BanList,
        precision: Precision | None,
        fast: bool,
        options: dict[str, Any],
    ) -> None:
        super().__init__()
        self._preset, self._options = preset, options
        self._settings = ban_list, precision, fast

    def load_model(self) -> Captioner:
        if not FileSystems.get_scheme(self._preset):
            return Captioner(Preset.load(find_preset(self._preset)), *self._settings)
        [match] = FileSystems.match([FileSystems.join(self._preset, "*")])
        if not match.metadata_list:
            raise UsageError(f"There is no preset in {self._preset}.")
        files = {FileSystems.split(x.path)[1]: _content(x.path) for x in match.metadata_list}
        return Captioner(Preset.from_files(files), *self._settings)

    def batch_elements_kwargs(self) -> dict[str, int]:
        return {"min_batch_size": _BATCH, "max_batch_size": _BATCH}

    def run_inference(
        self, batch: Sequence[str], model: Captioner, inference_args: Any = None
    ) -> list[PhotoResult]:
        def captions(task: PhotoTask) -> list[Caption]:
            try:
                content = _content(task.file)
            # Any other failure may pass, so it is the runner's to retry.
            except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
                raise PhotoError(f"Cannot read {task.file}: {error.strerror}.") from error
            return model.generate(named_file(content, task.file), **self._options)

        return list(attempt_each([*map(PhotoTask, batch)], captions))


def _content(path: str) -> bytes:
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        return bytes(file.read())


def _as_line(result: PhotoResult) -> Iterator[Any]:
    lines = JsonLines([result.task])
    line = lines.dumps(lines.rows(result)).rstrip("\n")
    yield beam.pvalue.TaggedOutput(FAILED, line) if result.error else line
