"""What both captioners share: their arguments, and how they read a photo and its concepts.

B photos, R rows, T steps, K regions, D feature width, C context width, M word width, V words.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from keras import initializers, layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import Attention, AttentionCache
from keras_stylecap.models.building_blocks import (
    apply_dense,
    built,
    caption_rows,
    caption_weights,
    cross_entropy,
    dense,
)
from keras_stylecap.models.concept_reader import (
    ConceptCache,
    ConceptReader,
    copy_targets,
    known_words,
)
from keras_stylecap.models.model_settings import ModelSettings
from keras_stylecap.models.punctuation_head import PunctuationHead
from keras_stylecap.models.standardizer import Standardizer
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.text.vocabulary import END, PAD

SettingsT = TypeVar("SettingsT", bound=ModelSettings)


class CaptionModel(SummedLossModel, Generic[SettingsT]):
    """Give every layer a `name`: presets and checkpoints store its variables under it.

    With `concept_dim`, the input also has those of a `ConceptReader` for N slots, and may have
    `copies` [B, T + 1], as in `copy_targets`, and `forms` [B, T + 1], as in `text.sentences`. The
    logits then have 2N more classes, which begin to copy a name.
    """

    title: ClassVar[str]
    settings_class: type[SettingsT]
    latent_dim = 0
    free_axes: ClassVar = {"tokens": (-1,), "copies": (-1,), "forms": (-1,), "noise": (-2,)}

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

    def _build_concept_layers(self, state_dim: int) -> None:
        """`state_dim` is the width of what decides which name to copy."""
        self.concepts: ConceptReader | None = None
        self.punctuation: PunctuationHead | None = None
        if self.settings.concept_dim:
            self.concepts = ConceptReader(
                self.settings, self.feature_dim, state_dim, name="concepts"
            )
            self.punctuation = PunctuationHead(
                self.settings.word_dim, self.settings.marks, name="punctuation"
            )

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

    def form_logits(self, tokens: Tensor) -> Tensor:
        """[R, T, forms], for whole captions without their start token. It needs `concept_dim`."""
        assert self.punctuation
        words = self.word_embedding(known_words(tokens, self.vocabulary_size))
        return self.punctuation.logits(words * ops.cast(tokens > END, words.dtype)[..., None])

    def _embed(self, concepts: ConceptCache | None, tokens: Tensor, copied: Tensor) -> Tensor:
        """[R, T, M]. `copied` [R, T, N] is the chance that a token was copied from each slot."""
        if not (self.concepts and concepts):
            return self.word_embedding(tokens)
        words = self.word_embedding(known_words(tokens, self.vocabulary_size))
        return words if copied is None else words + self.concepts.copied_embedding(concepts, copied)

    def _embed_last(self, concepts: ConceptCache | None, tokens: Tensor, copied: Tensor) -> Tensor:
        """[R, M], for one step of a search."""
        copied = None if copied is None else copied[:, None]
        return self._embed(concepts, tokens[:, None], copied)[:, 0]

    def _embed_captions(
        self, concepts: ConceptCache | None, inputs: Mapping[str, Tensor]
    ) -> Tensor:
        """[R, T + 1, M], of the input's `tokens`."""
        copied = None
        if concepts and "copies" in inputs:
            slot = (ops.cast(caption_rows(inputs["copies"])[0], "int32") + 1) // 2
            copied = ops.one_hot(slot, 1 + concepts.values.shape[1])[..., 1:]
        return self._embed(concepts, caption_rows(inputs["tokens"])[0], copied)

    def _with_copy_logits(
        self, concepts: ConceptCache | None, states: Tensor, logits: Tensor
    ) -> Tensor:
        if not (self.concepts and concepts):
            return logits
        return ops.concatenate([logits, self.concepts.copy_logits(concepts, states, logits)], -1)

    def _word_targets(self, x: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each [R, T]: the class wanted of `logits`, 1 where that counts, and 1 but for padding."""
        tokens = caption_rows(x["tokens"])[0]
        real = ops.cast(ops.not_equal(tokens[:, 1:], PAD), "float32")
        if not (self.concepts and "copies" in x):
            return tokens[:, 1:], real, real
        copies = caption_rows(x["copies"])[0]
        choices, is_choice = copy_targets(tokens, copies, self.vocabulary_size)
        return choices, real * ops.cast(is_choice, "float32"), real

    def _text_losses(self, x: Any, y_pred: Any) -> dict[str, Tensor]:
        """Each [R]: `word_loss` and, with concepts, `punctuation_loss`."""
        choices, counted, real = self._word_targets(x)
        smoothing = self.settings.label_smoothing
        missed = cross_entropy(y_pred["logits"], choices, smoothing, self.vocabulary_size)
        losses = {"word_loss": ops.sum(missed * counted, axis=1)}
        if self.punctuation:
            forms = caption_rows(x["forms"])[0][:, 1:] if "forms" in x else ops.zeros_like(choices)
            missed = cross_entropy(y_pred["form_logits"], forms, 0.0)
            losses["punctuation_loss"] = ops.sum(missed * real, axis=1)
        return losses

    def index_ranges(self) -> dict[str, range]:
        # With concepts, a token past the vocabulary is a word that can only be copied.
        words = {} if self.settings.concept_dim else {"tokens": range(self.vocabulary_size)}
        return words | {"style": range(self.num_styles)}

    def metric_targets(self, x: Any, sample_weight: Any) -> dict[str, tuple[Tensor, Tensor]]:
        choices, weights, _ = self._word_targets(x)
        if sample_weight is not None:
            weights *= caption_weights(sample_weight, caption_rows(x["tokens"])[1])[:, None]
        return {"logits": (choices, weights)}

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "num_styles": self.num_styles,
            "feature_dim": self.feature_dim,
            **self.settings.model_dump(),
        }
