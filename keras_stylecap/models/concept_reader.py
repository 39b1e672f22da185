"""Lets a captioner attend to the names of what a photo shows, and copy one.

B photos, R rows, T steps, K slots, L words of a name, N slot width, M word width, V words.
Each slot has two forms of its name, such as the singular and the plural.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
from keras import layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import Attention, AttentionCache
from keras_stylecap.models.building_blocks import apply_dense, built, dense
from keras_stylecap.models.model_settings import ModelSettings
from keras_stylecap.text.vocabulary import PAD, UNKNOWN

FEATURE_DIM = 23
CERTAINTY = 0.4  # Where the input has none.
_NO_NAME = -1e4  # The logit of a form that does not exist. It fits in float16.


class ConceptCache(NamedTuple):
    attention: AttentionCache
    values: Tensor  # [B, K, N]
    as_words: Tensor  # [B, K, M], added to the embedding of each word that was copied from a slot
    first_words: Tensor  # [B, 2K], or padding for a form that does not exist


class ConceptReader(keras.Model):
    """Reads `concept_vectors` [B, K, D], `concept_features` [B, K, 23] and `concept_words`.

    The last is [B, K, 2, L]. An optional `certainty` [B] is the least chance that any claim of the
    caption is true of the photo. Training is told it, so that a search can ask for a sure caption.

    Args:
        vector_dim: D.
        state_dim: Width of what `copy_logits` is given.
    """

    def __init__(
        self, settings: ModelSettings, vector_dim: int, state_dim: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width = width = settings.concept_dim
        self.from_vector = dense("from_vector", vector_dim, width)
        self.from_words = dense("from_words", settings.word_dim, width)
        self.from_features = dense("from_features", FEATURE_DIM + 2, width, bias=True)
        self.hidden = dense("hidden", width, width, bias=True)
        self.attention = built(Attention(settings.attention_dim, "tanh", name="attention"), width)
        self.to_word = dense("to_word", width, settings.word_dim)
        self.copy_query = dense("copy_query", state_dim, 2 * width, bias=True)
        self.drop_vector = layers.Dropout(settings.feature_dropout, name="drop_vector")
        self.built = True

    def read(
        self, inputs: Mapping[str, Tensor], embedding: layers.Embedding, training: bool
    ) -> ConceptCache:
        words = ops.cast(inputs["concept_words"], "int32")
        name = words[:, :, 0]
        real = ops.cast(ops.not_equal(name, PAD), self.compute_dtype)[..., None]
        embedded = ops.sum(embedding(known_words(name, embedding.input_dim)) * real, axis=2)
        vectors, features = (
            ops.cast(inputs[key], self.compute_dtype)
            for key in ("concept_vectors", "concept_features")
        )
        certainty = ops.ones_like(features[..., :1]) * CERTAINTY
        if "certainty" in inputs:
            certainty *= ops.cast(inputs["certainty"], features.dtype)[:, None, None] / CERTAINTY
        features = ops.concatenate([features, 4 * certainty - 1, ops.log(certainty + 0.02) + 1], -1)
        values = (
            0.5 * apply_dense(self.from_vector, self.drop_vector(vectors, training=training))
            + apply_dense(self.from_words, embedded / ops.maximum(ops.sum(real, axis=2), 1))
            + 2 * apply_dense(self.from_features, features)
        )
        values += apply_dense(self.hidden, ops.gelu(values))
        has_form = ops.not_equal(words[..., 0], PAD)
        return ConceptCache(
            self.attention.compute_cache(values, has_form[..., 0]),
            values,
            0.1 * apply_dense(self.to_word, values),  # As small as a new word embedding.
            ops.reshape(known_words(words[..., 0], embedding.input_dim), (ops.shape(words)[0], -1)),
        )

    def copied_embedding(self, cache: ConceptCache, copied: Tensor) -> Tensor:
        """[R, T, M], from the chance [R, T, K] that each word was copied from each slot."""
        by_photo = ops.reshape(copied, (ops.shape(cache.values)[0], -1, copied.shape[-1]))
        embedded = ops.matmul(ops.cast(by_photo, cache.as_words.dtype), cache.as_words)
        return ops.reshape(embedded, (*ops.shape(copied)[:2], embedded.shape[-1]))

    def copy_logits(self, cache: ConceptCache, states: Tensor, word_logits: Tensor) -> Tensor:
        """[R, T, 2K]: for beginning to copy form `f` of slot `k`, at index `2k + f`.

        Each starts from the logit of its first word, of `word_logits` [R, T, V]. A pointer alone
        never learns which words go together, and writes "stands on a sky".
        """
        photos, slots = ops.shape(cache.values)[0], cache.values.shape[1]
        queries = ops.reshape(apply_dense(self.copy_query, states), (photos, -1, self.width))
        logits = ops.matmul(queries, ops.swapaxes(cache.values, 1, 2)) * self.width**-0.5
        logits = ops.swapaxes(ops.reshape(logits, (photos, -1, 2, slots)), 2, 3)
        logits = ops.reshape(logits, (photos, -1, 2 * slots))
        first_words = ops.zeros_like(logits, "int32") + cache.first_words[:, None]
        by_photo = ops.reshape(word_logits, (photos, -1, word_logits.shape[-1]))
        logits += ops.take_along_axis(by_photo, first_words, axis=2)
        logits = ops.where(ops.not_equal(first_words, PAD), logits, _NO_NAME)
        return ops.reshape(logits, (*ops.shape(states)[:2], 2 * slots))


def known_words(tokens: Tensor, vocabulary_size: int) -> Tensor:
    """A word that can only be copied is unknown to the model."""
    return ops.where(tokens < vocabulary_size, tokens, UNKNOWN)


def copy_targets(tokens: Tensor, copies: Tensor, vocabulary_size: int) -> tuple[Tensor, Tensor]:
    """The targets [R, T], and which are a choice: the rest of a copied name follows by itself.

    `copies` [R, T + 1] is `1 + 2k + f` at each word of a copied name, and otherwise 0.
    """
    copies = ops.cast(copies, tokens.dtype)
    is_copied = copies[:, 1:] > 0
    targets = ops.where(is_copied, vocabulary_size + copies[:, 1:] - 1, tokens[:, 1:])
    return targets, ~(is_copied & ops.equal(copies[:, 1:], copies[:, :-1]))
