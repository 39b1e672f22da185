"""Fits the table of a prior that follows attributes."""

from pathlib import Path

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.text.attribute_vectors import sentiglove_vectors, sentiwordnet_vectors
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus


def check_attribute_prior(config: TrainingConfig, root: Path) -> None:
    """What can be known before the photos are encoded."""
    prior, regions = config.model["prior"], config.regions
    if not (regions and regions.detector):
        raise UsageError(f"The prior {prior} needs the attributes of `regions.detector`.")
    if prior == "sentiglove" and not (regions.glove and (root / regions.glove).is_file()):
        raise UsageError("The prior sentiglove needs `regions.glove` to name GloVe's text file.")


def attribute_prior_table(config: TrainingConfig, corpus: Corpus, root: Path) -> np.ndarray:
    """[attributes, the latent's axes for them], in the detector's order."""
    finder = corpus.source.finder
    assert finder
    assert config.regions
    prior, style_axes = config.model["prior"], config.model["style_axes"]
    width = config.model["latent_dim"] - style_axes
    if not finder.config.attributes:
        raise UsageError(f"The prior {prior} needs a detector that was taught attributes.")
    if len(corpus.styles) > 1 and not style_axes:
        raise UsageError(
            f"The prior {prior} takes its style from the photo, and would ignore these styles: "
            f"{', '.join(corpus.styles)}. Train it on one, or set `model.style_axes`."
        )
    if prior == "sentiglove" and config.regions.glove:
        return sentiglove_vectors(finder.config.attributes, width, root / config.regions.glove)
    return sentiwordnet_vectors(finder.config.attributes, width)
