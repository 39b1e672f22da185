"""Priors over Style-SeqCVAE's latents. Each is a unit Gaussian, and differs only in its mean.

B photos, S captions of each, R = B * S rows, K regions, A attributes, Z latent width.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.building_blocks import repeat_per_sample
from keras_stylecap.models.named_matmul import grouped_matmul
from keras_stylecap.models.style_seqcvae_settings import SENTIMENT_CLUSTERS, StyleSeqCVAESettings


class Prior(keras.layers.Layer):
    """The standard normal, and the base of the other priors."""

    def __init__(self, latent_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.latent_dim = latent_dim
        self.built = True

    def prepare(self, inputs: Mapping[str, Tensor], samples: int) -> Tensor:
        """What `mean` needs, taken once outside the loop. `inputs` has `style_weights`."""
        zeros = ops.tile(ops.zeros_like(inputs["style_weights"][:, :1]), (1, self.latent_dim))
        return repeat_per_sample(zeros, samples)

    def mean(self, prepared: Tensor, attention: Tensor) -> Tensor:
        """The mean [R, Z] at a step whose attention weights are [R, K]."""
        return prepared


class SentimentPrior(Prior):
    """One mean for each style: its cluster's value on every axis, or learned where that is None."""

    def __init__(self, latent_dim: int, clusters: Sequence[float | None], **kwargs: Any) -> None:
        super().__init__(latent_dim, **kwargs)
        self.is_learned = np.array([[cluster is None] for cluster in clusters], "float32")
        self.fixed = np.array([[cluster or 0] for cluster in clusters], "float32")
        self.learned = self.add_weight(
            (len(clusters), latent_dim), keras.initializers.RandomNormal(stddev=0.5), name="learned"
        )

    def prepare(self, inputs: Mapping[str, Tensor], samples: int) -> Tensor:
        means = ops.cast(self.learned * self.is_learned + self.fixed, self.compute_dtype)
        return repeat_per_sample(ops.matmul(inputs["style_weights"], means), samples)


class AttributePrior(Prior):
    """Eq. 3: the attended mean of the regions' vectors, from `region_attributes` [B, K, A].

    A region's vector is the mean of its attributes' rows of `table`, or zero if it has none.
    """

    def __init__(self, latent_dim: int, num_attributes: int, **kwargs: Any) -> None:
        super().__init__(latent_dim, **kwargs)
        # Random until it is assigned, so that attributes can be told apart without one.
        start = keras.initializers.RandomNormal(stddev=0.5)
        self.table = self.add_weight(
            (num_attributes, latent_dim), start, trainable=False, name="table"
        )

    def prepare(self, inputs: Mapping[str, Tensor], samples: int) -> Tensor:
        has = ops.cast(inputs["region_attributes"], self.compute_dtype)
        return ops.tensordot(has / ops.maximum(ops.sum(has, -1, keepdims=True), 1), self.table, 1)

    def mean(self, prepared: Tensor, attention: Tensor) -> Tensor:
        return grouped_matmul(attention, prepared)


class StyledAttributePrior(AttributePrior):
    """The first axes say in what mood, as `styles` has it, and the others what is there."""

    def __init__(
        self, latent_dim: int, num_attributes: int, styles: SentimentPrior, **kwargs: Any
    ) -> None:
        super().__init__(latent_dim - styles.latent_dim, num_attributes, **kwargs)
        self.styles = styles

    def prepare(self, inputs: Mapping[str, Tensor], samples: int) -> Tensor:
        # Attention sums to 1, so a part that all regions share comes through as it is.
        attributes = super().prepare(inputs, samples)
        style = self.styles.prepare(inputs, 1)[:, None] + ops.zeros_like(attributes[..., :1])
        return ops.concatenate([style, attributes], axis=-1)


def build_prior(settings: StyleSeqCVAESettings, num_styles: int) -> Prior:
    width, attributes = settings.latent_dim, settings.num_attributes
    if settings.prior == "standard":
        return Prior(width, name="prior")
    if not settings.follows_attributes:
        return _sentiment_prior(settings, width, num_styles)
    if not attributes:
        raise UsageError(f"The prior {settings.prior} needs num_attributes.")
    if not settings.style_axes:
        return AttributePrior(width, attributes, name="prior")
    styles = _sentiment_prior(settings, settings.style_axes, num_styles)
    return StyledAttributePrior(width, attributes, styles, name="prior")


def _sentiment_prior(settings: StyleSeqCVAESettings, width: int, num_styles: int) -> SentimentPrior:
    clusters = (
        settings.clusters or [*SENTIMENT_CLUSTERS.values(), *[None] * num_styles][:num_styles]
    )
    if len(clusters) != num_styles:
        raise UsageError(f"clusters has {len(clusters)} values for {num_styles} styles.")
    return SentimentPrior(width, clusters, name="prior")


def gaussian_kl(mean: Tensor, log_variance: Tensor, prior_mean: Tensor) -> Tensor:
    """Eq. 4 for a prior of unit variance, summed over the last axis."""
    mean, log_variance, prior_mean = (
        ops.cast(x, "float32") for x in (mean, log_variance, prior_mean)
    )
    terms = ops.exp(log_variance) + ops.square(mean - prior_mean) - 1 - log_variance
    return ops.sum(terms, axis=-1) / 2
