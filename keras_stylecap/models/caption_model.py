"""What both captioners share: their arguments, and how they read a photo.

B photos, K regions, D feature width, C context width.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from keras import initializers, layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import Attention, AttentionCache
from keras_stylecap.models.building_blocks import apply_dense, built, dense
from keras_stylecap.models.model_settings import ModelSettings
from keras_stylecap.models.standardizer import Standardizer
from keras_stylecap.models.summed_loss_model import SummedLossModel, Sums

SettingsT = TypeVar("SettingsT", bound=ModelSettings)


class CaptionModel(SummedLossModel, Generic[SettingsT]):
    """Give every layer a `name`: presets and checkpoints store its variables under it."""

    title: ClassVar[str]
    settings_class: type[SettingsT]
    latent_dim = 0

    def __init__(
        self, vocabulary_size: int, num_styles: int, feature_dim: int, **kwargs: Any
    ) -> None:
        own = {key: kwargs.pop(key) for key in self.settings_class.model_fields if key in kwargs}
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.num_styles = num_styles
        self.feature_dim = feature_dim
        self.settings = self.settings_class.checked(own)
        self.context_dim = self.settings.region_dim or feature_dim
        self.summary_dim = (
            self.settings.hidden_dim if self.settings.use_pooled else self.context_dim
        )

    def _build_photo_layers(self, attention_activation: str) -> None:
        settings, depth = self.settings, self.feature_dim
        self.region_scale = built(Standardizer(name="region_scale"), depth)
        if settings.region_dim:
            self.region_layer = dense("region_layer", depth, self.context_dim, bias=True)
        attention = Attention(settings.attention_dim, attention_activation, name="attention")
        self.attention = built(attention, self.context_dim)
        if settings.use_pooled:
            self.pooled_scale = built(Standardizer(name="pooled_scale"), depth)
            self.pooled_layer = dense("pooled_layer", depth, self.summary_dim, bias=True)

    def _embedding(self, name: str, count: int, width: int) -> layers.Embedding:
        limit = self.settings.embedding_init_range
        initializer = initializers.RandomUniform(-limit, limit)
        return built(layers.Embedding(count, width, initializer, name=name), 1)

    def _build_input_dropout(self) -> None:
        self.drop_word = layers.Dropout(self.settings.word_dropout, name="drop_word")
        # One mask for all regions: with separate masks, a neighbour would supply the lost channel.
        self.drop_features = layers.SpatialDropout1D(
            self.settings.feature_dropout, name="drop_features"
        )
        self.drop_values = layers.SpatialDropout1D(self.settings.dropout, name="drop_values")

    def adapt(self, regions: np.ndarray, pooled: np.ndarray | None = None) -> None:
        """Learns the features' mean and scale from a sample of photos. Call it before `fit`."""
        if not self.settings.standardize_features:
            return
        self.region_scale.adapt(regions)
        if self.settings.use_pooled:
            self.pooled_scale.adapt(pooled)

    def _project_features(
        self, inputs: Mapping[str, Tensor], training: bool
    ) -> tuple[AttentionCache, Tensor, Tensor]:
        """The attention cache, the regions' values [B, K, C], and the photo's summary vector."""
        values = self.region_scale(inputs["regions"])
        mask = ops.cast(inputs.get("region_mask", ops.ones_like(values[..., 0])), "bool")
        values = self.drop_features(values, training=training)
        if self.settings.region_dim:
            values = ops.relu(apply_dense(self.region_layer, values))
        cache = self.attention.compute_cache(values, mask)
        dropped = self.drop_values(values, training=training)
        if self.settings.use_pooled:
            pooled = ops.expand_dims(self.pooled_scale(inputs["pooled"]), 1)
            pooled = self.drop_features(pooled, training=training)[:, 0]
            summary = self.drop(ops.gelu(self.pooled_layer(pooled)), training=training)
            return cache, dropped, summary
        real = ops.expand_dims(ops.cast(mask, values.dtype), -1)
        mean = ops.sum(values * real, axis=1) / ops.maximum(ops.sum(real, axis=1), 1)
        return cache, dropped, mean

    def _style_weights(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """[B, styles]. A search gives `style_weights` to ask for a blend of styles."""
        if "style_weights" in inputs:
            return inputs["style_weights"]
        style = ops.cast(inputs["style"], "int32")
        return ops.one_hot(style, self.num_styles, dtype=self.compute_dtype)

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any = None) -> Sums:
        raise NotImplementedError

    def loss_sums(self, inputs: Mapping[str, Tensor], training: bool) -> Sums:
        return self._sum_losses(inputs, self(inputs, training=training))

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        sums = self._sum_losses(x, y_pred, sample_weight)
        self.track(sums)
        return self.loss_from(sums)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "num_styles": self.num_styles,
            "feature_dim": self.feature_dim,
            **self.settings.model_dump(),
        }
