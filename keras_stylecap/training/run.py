"""A run's folder: its TensorBoard logs, its checkpoint and its best preset."""

import hashlib
import json
import math
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import tensorflow as tf
from PIL import Image

from keras_stylecap.core.errors import DataError, PhotoError
from keras_stylecap.core.files import write_whole
from keras_stylecap.evaluation.metrics.accuracy import cider
from keras_stylecap.evaluation.metrics.java_scorers import find_java, meteor_scorer
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.presets.preset import Preset
from keras_stylecap.training.caption_sheet import caption_sheet
from keras_stylecap.training.checkpoint import open_run
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.epoch_end import EpochEnd
from keras_stylecap.training.validation import Validator
from keras_stylecap.vision.photos import load_photo

SAMPLE_PHOTOS = 8
DIVERSITY_PHOTOS = 50
TITLES = {"cider": "CIDEr", "meteor": "METEOR"}


class Run:
    """Starts in an empty `folder`, or resumes the run that is there."""

    def __init__(self, config: TrainingConfig, data: Path, folder: Path) -> None:
        self.config = config
        self.folder = folder
        self.checkpoint, progress = open_run(folder, config)
        if config.choose_by == "meteor":
            find_java("METEOR")  # Now, and not after the first epoch.
        self.corpus = Corpus(config, data)
        captions = [(record.style, record.text) for record in self.corpus.written]
        digest = hashlib.sha256(json.dumps([captions, self.corpus.vocabulary.words]).encode())
        what = "captions"
        if finder := self.corpus.source.finder:
            digest.update(finder.fingerprint.encode())
            what = "captions or the detector"
        if progress.captions_digest not in ("", digest.hexdigest()):
            raise DataError(f"The training {what} have changed since the run in {folder} began.")
        self.progress = progress.changed(captions_digest=digest.hexdigest())

    def prepare(self, model: CaptionModel[Any]) -> None:
        if self.corpus.augmented:
            lines = (json.dumps(record._asdict(), default=str) for record in self.corpus.augmented)
            write_whole(self.folder / "augmented.jsonl", "".join(f"{x}\n" for x in lines).encode())
        entries = list(dict.fromkeys(self.corpus.entries[r.photo] for r in self.corpus.train))
        sample = self.corpus.photo_inputs(entries[:: math.ceil(len(entries) / 1000)])
        real = sample["region_mask"] > 0 if "region_mask" in sample else ...
        model.adapt(sample["regions"][real], sample["pooled"])


class CaptionEpochEnd(EpochEnd):
    def __init__(self, run: Run, model: CaptionModel[Any]) -> None:
        super().__init__(run, model)
        self.corpus, self.choose_by = run.corpus, run.config.choose_by
        config, corpus = run.config, run.corpus
        preset_config = PresetConfig(
            model_class=type(model).__name__,
            model={"feature_dim": model.feature_dim, **model.settings.model_dump()},
            encoder=corpus.encoder,
            grid_size=config.grid_size,
            regions=corpus.source.regions,
            styles=corpus.styles,
            search=config.search,
            style_search=config.style_search,
        )
        self.preset = Preset(preset_config, corpus.vocabulary, model, corpus.source.finder)
        self.validator = Validator(self.preset, corpus.entries, corpus.photo_inputs)

    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        with ExitStack() as stack:
            more = [stack.enter_context(meteor_scorer())] if self.choose_by == "meteor" else []
            found = self.validator.scores(self.corpus.validation, [cider, *more])
        for name, scores in found.items():
            logs[f"val_{name}"] = fmean(scores.values())
            if len(scores) > 1:
                logs.update({f"val_{name}_{style}": value for style, value in scores.items()})
        photos = list(dict.fromkeys(record.photo for record in self.corpus.validation))
        if self.plain.latent_dim:
            logs["val_distinct"] = self.validator.distinct_draws(photos[:DIVERSITY_PHOTOS])
        self._show_samples(photos[:SAMPLE_PHOTOS], epoch)
        return logs[f"val_{self.choose_by}"]

    def save_best(self, folder: Path, epoch: int, logs: dict[str, float]) -> None:
        corpus = self.corpus
        card = (
            f"# {self.plain.title}\n\nStyles: {', '.join(corpus.styles)}. Trained on "
            f"{len(corpus.written):,} given and {len(corpus.augmented):,} model-labelled captions. "
            f"Validation {TITLES[self.choose_by]}: {logs[f'val_{self.choose_by}']:.1f}, "
            f"after epoch {epoch + 1}.\n\n"
            f"## Settings\n\n{self.settings}"
        )
        self.preset.save(folder, card)

    def _show_samples(self, photos: list[Path], epoch: int) -> None:
        captions = {style: self.validator.captions(photos, style) for style in self.corpus.styles}
        for index, photo in enumerate(photos):
            picture = Image.new("RGB", (1, 1), "white")
            with suppress(PhotoError):  # Imported features need no photos.
                picture = load_photo(photo)
            sheet = caption_sheet(picture, {style: own[index] for style, own in captions.items()})
            tf.summary.image(f"captions/{index}", sheet[None], step=epoch)
