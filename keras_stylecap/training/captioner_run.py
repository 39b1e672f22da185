"""The training run of either captioner."""

import hashlib
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import keras
import tensorflow as tf
from PIL import Image

from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.files import write_whole
from keras_stylecap.evaluation.metrics.accuracy import cider
from keras_stylecap.evaluation.metrics.java_scorers import find_java, meteor_scorer
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.presets.config import WEIGHTS_FILE
from keras_stylecap.training.attribute_prior import check_attribute_prior
from keras_stylecap.training.caption_data import CaptionData
from keras_stylecap.training.caption_sheet import caption_sheet
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.training_run import SAMPLE_PHOTOS, TrainingRun
from keras_stylecap.training.validation import Validator
from keras_stylecap.training.warm_start import read_start, warm_start
from keras_stylecap.vision.photos import load_photo

DIVERSITY_PHOTOS = 50
TITLES = {"cider": "CIDEr", "meteor": "METEOR"}


class CaptionerRun(TrainingRun):
    config: TrainingConfig
    model: CaptionModel[Any]
    weights_file = WEIGHTS_FILE

    def __init__(
        self,
        model_class: type[CaptionModel[Any]],
        config_file: Path,
        data: Path,
        folder: Path,
        is_chief: bool,
    ) -> None:
        config = TrainingConfig.from_yaml(config_file)
        settings = model_class.settings_class.checked(config.model, f"`model` in {config_file}")
        config = config.changed(model=settings.model_dump())
        super().__init__(config, folder, settings.model_dump(mode="json", exclude_defaults=True))
        # What can fail does so before the photos are encoded.
        if isinstance(settings, StyleSeqCVAESettings) and settings.follows_attributes:
            check_attribute_prior(config, data)
        if config.choose_by == "meteor" and config.data.validation:
            find_java("METEOR")
        name = None if self.checkpoint.exists() else config.start_from
        self.start = read_start(name) if name and is_chief else None
        self.score_name = f"validation {TITLES[config.choose_by]}"

        self.data = CaptionData(self.config, data)
        self.corpus = corpus = self.data.corpus
        self.training, self.validation = self.data.training, self.data.validation
        captions = [(record.style, record.text) for record in corpus.written]
        digest = hashlib.sha256(json.dumps([captions, corpus.vocabulary.words]).encode())
        if finder := corpus.source.finder:
            digest.update(finder.fingerprint.encode())
        self.check_data_unchanged(
            digest.hexdigest(), "captions or the detector" if finder else "captions"
        )
        self.progress = self.progress.changed(
            tokens=corpus.vocabulary.tokens, styles=self.data.styles, encoder=corpus.encoder
        )
        keras.utils.set_random_seed(config.fit.seed)
        self.model = self.data.build_model(model_class)

    @cached_property
    def validator(self) -> Validator:
        return self.data.validator(self.model)

    @property
    def stored_model(self) -> keras.Model:
        return self.validator.preset.model

    def describe_data(self) -> str:
        return str(self.data)

    def prepare(self) -> None:
        corpus = self.corpus
        if start := self.start:
            if start.encoder != corpus.encoder:
                raise UsageError(f"`start_from` names {start.path}, which has another encoder.")
            fresh = warm_start(self.model, corpus.vocabulary.tokens, self.data.styles, start)
            left_out = f", but for: {', '.join(fresh)}" if fresh else ""
            print(f"Starting from {start.path}{left_out}.", file=sys.stderr)
        if corpus.augmented:
            lines = (json.dumps(record._asdict(), default=str) for record in corpus.augmented)
            write_whole(self.folder / "augmented.jsonl", "".join(f"{x}\n" for x in lines).encode())

    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        with ExitStack() as stack:
            more = (
                [stack.enter_context(meteor_scorer())] if self.config.choose_by == "meteor" else []
            )
            found = self.validator.scores(self.corpus.validation, [cider, *more])
        for name, scores in found.items():
            logs[f"val_{name}"] = fmean(scores.values())
            if len(scores) > 1:
                logs.update({f"val_{name}_{style}": value for style, value in scores.items()})
        photos = list(dict.fromkeys(record.photo for record in self.corpus.validation))
        if self.model.latent_dim:
            logs["val_distinct"] = self.validator.distinct_draws(photos[:DIVERSITY_PHOTOS])
        self._show_samples(photos[:SAMPLE_PHOTOS], epoch)
        return logs[f"val_{self.config.choose_by}"]

    def save(self, folders: Sequence[Path], note: str) -> None:
        preset = self.data.calibrated(self.validator)
        for folder in folders:
            preset.save(folder, f"{self.data.card(self.model)}\n{note}")

    def _show_samples(self, photos: list[Path], epoch: int) -> None:
        captions = {style: self.validator.captions(photos, style) for style in self.corpus.styles}
        for index, photo in enumerate(photos):
            picture = Image.new("RGB", (1, 1), "white")
            with suppress(PhotoError):  # Imported features need no photos.
                picture = load_photo(photo)
            sheet = caption_sheet(picture, {style: own[index] for style, own in captions.items()})
            tf.summary.image(f"captions/{index}", sheet[None], step=epoch)
