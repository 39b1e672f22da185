"""The architecture and loss of Style-SeqCVAE."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from keras_stylecap.models.model_settings import ModelSettings, Rate

SENTIMENT_CLUSTERS = {"neutral": 0.0, "positive": 0.5, "negative": -0.5}


class StyleSeqCVAESettings(ModelSettings):
    """`ModelSettings`, and these. The defaults are the authors' model.

    Args:
        latent_dim: Width of the latent at each step.
        encoder_dim: Width of the encoder LSTM. The default is `hidden_dim`.
        prior: `sentiment` has a mean for each style. `standard` has mean 0, and ignores the style.
            `sentiwordnet` and `sentiglove` follow the attributes of the attended regions (Eq. 3),
            and differ in the table that `prior.table` is given.
        num_attributes: Rows of that table. A training run takes it from its detector.
        style_axes: With such a prior, this many axes of the latent hold the style's cluster, and
            the others the attributes. With 0, the model has one style.
        clusters: Where `sentiment` puts each style, on every axis; `None` is a learned mean. The
            default is 0, 0.5 and -0.5 for neutral, positive and negative: in a training run by
            name, and otherwise as the first three styles.
        posterior: What the encoder sees of the caption. `past` is the authors': only the words
            before the latent. `next_word` adds the word to come, and `future` an LSTM's backward
            reading of all the words to come.
        kl_weight: Weight of Eq. 4.
        free_nats: A batch's KL costs nothing up to this much for each word.
        latent_dropout: Share of training captions whose latents are the prior's mean, so that the
            model at that mean is a good judge of any caption.
        deep_output: The output layer also sees the photo, the last word and the latent.
        latent_picks_concept: With `concept_dim`, the attention over concepts and the choice of a
            name to copy see the latent, so that a draw can decide what a caption is about.
    """

    hidden_dim: PositiveInt = 900
    word_dim: PositiveInt = 600
    attention_dim: PositiveInt = 768
    latent_dim: PositiveInt = 150
    encoder_dim: PositiveInt | None = None
    prior: Literal["sentiment", "standard", "sentiwordnet", "sentiglove"] = "sentiment"
    num_attributes: NonNegativeInt = 0
    style_axes: NonNegativeInt = 0
    clusters: tuple[float | None, ...] | None = None
    posterior: Literal["past", "next_word", "future"] = "past"
    kl_weight: NonNegativeFloat = 1 / 750
    free_nats: NonNegativeFloat = 0.0
    latent_dropout: Rate = 0.0
    deep_output: bool = False
    latent_picks_concept: bool = True

    @model_validator(mode="after")
    def _attributes_have_axes(self) -> Self:
        if self.style_axes and not (self.follows_attributes and self.style_axes < self.latent_dim):
            raise ValueError("style_axes needs a prior of attributes, and a larger latent_dim")
        return self

    @property
    def follows_attributes(self) -> bool:
        return self.prior in ("sentiwordnet", "sentiglove")

    def for_styles(self, names: Sequence[str]) -> Self:
        return self.changed(clusters=self.clusters or [*map(SENTIMENT_CLUSTERS.get, names)])
