"""Trains either captioner from a config, with Keras's `fit`."""

from functools import partial
from pathlib import Path
from typing import Any

import keras

from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.training.attribute_prior import attribute_prior_table, check_attribute_prior
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.epochs import fit_epochs
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.run import TITLES, CaptionEpochEnd, Run


def fit(
    model_class: type[CaptionModel[Any]],
    config_file: Path,
    data: Path,
    out: Path | None,
    replicas: Replicas | None = None,
    profile: tuple[int, int] | None = None,
) -> str:
    """Starts or resumes a run, and says where its best model is."""
    replicas = replicas or Replicas()
    config = TrainingConfig.from_yaml(config_file)
    settings = model_class.settings_class.checked(config.model, f"`model` in {config_file}")
    config = config.changed(model=settings.model_dump())
    follows_attributes = isinstance(settings, StyleSeqCVAESettings) and settings.follows_attributes
    if follows_attributes:
        check_attribute_prior(config, data)
    run = Run(config, data, out or Path("runs") / config_file.stem)
    corpus = run.corpus

    keras.utils.set_random_seed(config.fit.seed)
    own = settings.for_styles(list(corpus.styles)).model_dump()
    if follows_attributes:
        table = attribute_prior_table(corpus, data)
        own["num_attributes"] = len(table)
    model = model_class(len(corpus.vocabulary), len(corpus.styles), corpus.feature_dim, **own)
    if follows_attributes:
        model.prior.table.assign(table)
    fit_epochs(run, model, partial(CaptionEpochEnd, run, model), replicas, profile)
    if not replicas.is_chief:
        return "Done. The chief has the model."
    metric = TITLES[config.choose_by]
    return f"Best validation {metric} {run.progress.best_score:.1f}: {run.folder / 'best'}"
