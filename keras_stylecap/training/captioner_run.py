"""The training run of either captioner."""

import hashlib
import json
import math
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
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
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.training.attribute_prior import attribute_prior_table, check_attribute_prior
from keras_stylecap.training.calibration import calibrate
from keras_stylecap.training.caption_sheet import caption_sheet
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.training_run import SAMPLE_PHOTOS, TrainingRun
from keras_stylecap.training.validation import Validator
from keras_stylecap.training.warm_start import warm_start
from keras_stylecap.vision.photos import load_photo

DIVERSITY_PHOTOS = 50
TITLES = {"cider": "CIDEr", "meteor": "METEOR"}


class CaptionerRun(TrainingRun):
    config: TrainingConfig

    def __init__(
        self, model_class: type[CaptionModel[Any]], config_file: Path, data: Path, folder: Path
    ) -> None:
        config = TrainingConfig.from_yaml(config_file)
        settings = model_class.settings_class.checked(config.model, f"`model` in {config_file}")
        config = config.changed(model=settings.model_dump())
        by_attributes = isinstance(settings, StyleSeqCVAESettings) and settings.follows_attributes
        if by_attributes:
            check_attribute_prior(config, data)
        self.start = find_preset(config.start_from) if config.start_from else None
        super().__init__(config, folder, settings.model_dump(mode="json", exclude_defaults=True))
        if config.choose_by == "meteor":
            find_java("METEOR")  # Fail now, and not after the first epoch.
        self.corpus = corpus = Corpus(self.config, data)
        self.training, self.validation = corpus.training_batches(), corpus.validation_batches()
        captions = [(record.style, record.text) for record in corpus.written]
        digest = hashlib.sha256(json.dumps([captions, corpus.vocabulary.words]).encode())
        if finder := corpus.source.finder:
            digest.update(finder.fingerprint.encode())
        self.check_data_unchanged(
            digest.hexdigest(), "captions or the detector" if finder else "captions"
        )

        keras.utils.set_random_seed(config.fit.seed)
        own = settings.for_styles(list(corpus.styles)).model_dump()
        if by_attributes:
            table = attribute_prior_table(corpus, data)
            own["num_attributes"] = len(table)
        self.model = model_class(
            len(corpus.vocabulary), len(corpus.styles), corpus.feature_dim, **own
        )
        if by_attributes:
            self.model.prior.table.assign(table)

    def prepare(self) -> None:
        if self.corpus.augmented:
            lines = (json.dumps(record._asdict(), default=str) for record in self.corpus.augmented)
            write_whole(self.folder / "augmented.jsonl", "".join(f"{x}\n" for x in lines).encode())
        entries = list(dict.fromkeys(self.corpus.entries[r.photo] for r in self.corpus.train))
        sample = self.corpus.photo_inputs(entries[:: math.ceil(len(entries) / 1000)])
        real = sample["region_mask"] > 0 if "region_mask" in sample else ...
        self.model.adapt(sample["regions"][real], sample["pooled"])
        if self.start:
            start, corpus = Preset.load(self.start), self.corpus
            if start.config.encoder != corpus.encoder:
                raise UsageError(f"`start_from` names {self.start}, which has another encoder.")
            fresh = warm_start(self.model, corpus.vocabulary, list(corpus.styles), start)
            print(
                f"Starting from {self.start}, but for: {', '.join(fresh) or 'nothing'}.",
                file=sys.stderr,
            )

    @cached_property
    def validator(self) -> Validator:
        config, corpus, model = self.config, self.corpus, self.model
        preset_config = PresetConfig(
            model_class=type(model).__name__,
            model={"feature_dim": model.feature_dim, **model.settings.model_dump()},
            encoder=corpus.encoder,
            grid_size=config.grid_size,
            regions=corpus.source.regions,
            styles=corpus.styles,
            search=config.search,
            style_search=config.style_search,
            rare_words=corpus.rare_words() if corpus.concepts else (),
        )
        preset = Preset(preset_config, corpus.vocabulary, model, corpus.source.finder)
        if corpus.concepts:
            parts = corpus.concepts
            preset = replace(
                preset,
                probe=parts.probe,
                lines=parts.lines,
                collocations=parts.collocations(corpus.train),
            )
        return Validator(preset, corpus.entries, corpus.photo_inputs)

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

    def save_best(self, epoch: int, logs: dict[str, float]) -> None:
        corpus, metric = self.corpus, self.config.choose_by
        card = (
            f"# {self.model.title}\n\nStyles: {', '.join(corpus.styles)}. Trained on "
            f"{len(corpus.written):,} given and {len(corpus.augmented):,} model-labelled captions. "
            f"Validation {TITLES[metric]}: {logs[f'val_{metric}']:.1f}, "
            f"after epoch {epoch + 1}.\n\n"
            f"## Settings\n\n{self.settings_markdown}"
        )
        preset = self.validator.preset
        if corpus.concepts:
            weights = calibrate(self.validator, corpus.validation)
            preset = replace(preset, config=preset.config.changed(confidence_weights=weights))
        preset.save(self.best, card)

    def summary(self) -> str:
        metric = TITLES[self.config.choose_by]
        return f"Best validation {metric} {self.progress.best_score:.1f}: {self.best}"

    def _show_samples(self, photos: list[Path], epoch: int) -> None:
        captions = {style: self.validator.captions(photos, style) for style in self.corpus.styles}
        for index, photo in enumerate(photos):
            picture = Image.new("RGB", (1, 1), "white")
            with suppress(PhotoError):  # Imported features need no photos.
                picture = load_photo(photo)
            sheet = caption_sheet(picture, {style: own[index] for style, own in captions.items()})
            tf.summary.image(f"captions/{index}", sheet[None], step=epoch)
