"""Senti-Attend (Nezami et al., 2018): an attention LSTM that is told which style to write in.

B photos, S captions of each, R = B * S rows, T steps, K regions, D feature width, C context width,
H LSTM width, M word width, V words.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
from keras import layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import AttentionCache
from keras_stylecap.models.building_blocks import (
    apply_dense,
    biases_of,
    caption_rows,
    caption_weights,
    cross_entropy,
    dense,
    kernels_of,
    lstm_update,
    repeat_per_sample,
)
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.concept_reader import ConceptCache
from keras_stylecap.models.named_matmul import Kernels, NamedMatmul, named_matmul
from keras_stylecap.models.senti_attend_settings import SentiAttendSettings
from keras_stylecap.models.summed_loss_model import EXAMPLES, Sums
from keras_stylecap.models.unroll import unroll
from keras_stylecap.text.vocabulary import PAD


class StepConstants(NamedTuple):
    """What the recurrent step reads, beside its kernels."""

    cache: AttentionCache
    gates: Tensor  # [R, 4H]
    biases: Mapping[str, Tensor]
    concepts: Any  # Their `AttentionCache`, or () without them


class Condition(NamedTuple):
    """What depends only on the photo and the style, computed once outside the loop."""

    constants: StepConstants
    kernels: Kernels
    output: Tensor  # [R, M], or 0 with a linear output
    logits: Tensor  # [R, V], or 0 without E2
    word_kernel: Tensor  # [..., V]. Transposed once: in the loop, that halves the matmul's speed
    concepts: ConceptCache | None


class State(NamedTuple):
    hidden: Tensor  # [R, H]
    cell: Tensor  # [R, H]


@keras.saving.register_keras_serializable(package="keras_stylecap")
class SentiAttend(CaptionModel[SentiAttendSettings]):
    """Predicts a caption's next word from a photo's regions and a style.

    The input is a dict, and holds the targets too, so `compile` needs no loss:

    - `regions` [B, K, D], and optionally `region_mask` [B, K], true for a real region;
    - `pooled` [B, D], with `use_pooled`;
    - `style` [B], an index;
    - optionally `sample_weight` [B], by which a caption's loss is multiplied;
    - `tokens` [B, T + 1]: the start token, the words, the end token, then padding.

    With `concept_dim` there are more inputs and logits, which `CaptionModel` lists.

    The output has `logits` [B, T, V] for `tokens[:, 1:]`, `attention` [B, T, K] and, in the `full`
    variant, `style_logits` [B, T, styles].

    Tokens [B, S, T + 1] are S captions of each photo in its one style, which share the work on it.
    The output then has B * S rows.

    Args:
        vocabulary_size: Words, special tokens included.
        num_styles: How many styles there are.
        feature_dim: Width of the encoder's features.
        **kwargs: Any field of `SentiAttendSettings`, or an argument of `keras.Model`.

    Example:
        >>> model = SentiAttend(100, num_styles=3, feature_dim=16, hidden_dim=32)
        >>> model.compile(optimizer="adam")
        >>> model.fit({"regions": regions, "style": styles, "tokens": tokens})
    """

    title = "Senti-Attend"
    settings_class = SentiAttendSettings

    def __init__(
        self, vocabulary_size: int, num_styles: int, feature_dim: int, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, num_styles, feature_dim, **kwargs)
        self._build_photo_layers("relu")
        self._build_summary_layers()
        self._build_style_layers()
        self._build_word_layers()
        settings = self.settings
        self._build_concept_layers(settings.hidden_dim + self.context_dim + settings.concept_dim)
        self.drop = layers.Dropout(self.settings.dropout, name="drop")
        self.drop_style = layers.Dropout(self.settings.style_dropout, name="drop_style")
        self._build_input_dropout()
        terms = ["word_loss", "attention_loss"] + ["sentiment_loss"] * self._has_l2
        terms += ["punctuation_loss"] * bool(self.settings.concept_dim)
        self.loss_terms = [keras.metrics.Mean(name=term) for term in terms]
        self.built = True

    def _build_summary_layers(self) -> None:
        settings, hidden = self.settings, self.settings.hidden_dim
        if settings.use_pooled:
            self.pooled_gates = dense("pooled_gates", hidden, 4 * hidden)
            if settings.output != "linear":
                self.pooled_output = dense("pooled_output", hidden, settings.word_dim)
        self.first_state = dense("first_state", self.summary_dim, 2 * hidden, bias=True)

    def _build_style_layers(self) -> None:
        settings = self.settings
        one_hot = settings.variant == "no_e1_e2_l2"
        width = self.num_styles if one_hot else settings.style_dim
        self._has_e1 = settings.variant != "attend"
        self._has_e2 = settings.variant not in ("attend", "no_e2_l2")
        self._has_l2 = settings.variant == "full"
        self.e1 = self.e2 = None
        if self._has_e1:
            self.e1 = None if one_hot else self._embedding("e1", self.num_styles, width)
            self.style_gates = dense("style_gates", width, 4 * settings.hidden_dim)
        if self._has_e2:
            self.e2 = None if one_hot else self._embedding("e2", self.num_styles, width)
            self.style_words = dense("style_words", width, self.vocabulary_size)
        if self._has_l2:
            self.style_head = dense("style_head", settings.hidden_dim, self.num_styles, bias=True)

    def _build_word_layers(self) -> None:
        settings, hidden, words = self.settings, self.settings.hidden_dim, self.vocabulary_size
        self.word_embedding = self._embedding("word_embedding", words, settings.word_dim)
        query_dim = settings.attention_dim * (2 if settings.concept_dim else 1)
        # Gates and the word's share of the attention query, side by side in one product.
        word_terms = 4 * hidden + query_dim * settings.attend_with_word
        self.word_terms = dense("word_terms", settings.word_dim, word_terms, bias=True)
        self.query = dense("query", hidden, query_dim)
        if settings.gate_context:
            self.context_gate = dense("context_gate", hidden, 1, bias=True)
        width = hidden + self.context_dim + settings.concept_dim
        self.recurrent_gates = dense("recurrent_gates", width, 4 * hidden)
        if settings.output != "linear":
            self.deep_output = dense("deep_output", width, settings.word_dim, bias=True)
            width = settings.word_dim
        if settings.output != "tied":
            self.word_head = dense("word_head", width, words)
        self.word_bias = self.add_weight((words,), "zeros", name="word_bias")

    def begin(
        self, inputs: Mapping[str, Tensor], samples: int = 1, training: bool = False
    ) -> tuple[Condition, State]:
        """What `step` needs for `samples` captions of each photo, in rows photo by photo."""
        settings = self.settings
        cache, values, summary = self._project_features(inputs, training)
        gates: list[Tensor] = []
        output: list[Tensor] = []
        logits: list[Tensor] = []
        if settings.use_pooled:
            gates.append(self.pooled_gates(summary))
            if settings.output != "linear":
                output.append(self.pooled_output(summary))
        style = self._style_weights(inputs)
        if self._has_e1:
            gates.append(self.style_gates(self._style(self.e1, style, training)))
        if self._has_e2:
            logits.append(self.style_words(self._style(self.e2, style, training)))

        def rows(*terms: Tensor) -> Tensor:
            return repeat_per_sample(sum(terms, ops.zeros_like(summary[:, :1])), samples)

        state = State(*ops.split(rows(ops.tanh(self.first_state(summary))), 2, axis=-1))
        is_tied = settings.output == "tied"
        kernel = ops.transpose(self.word_embedding.embeddings) if is_tied else self.word_head.kernel
        gating = [self.context_gate] if settings.gate_context else []
        kernels = kernels_of(self.query, self.recurrent_gates, *gating) | {"values": values}
        constants, concepts = StepConstants(cache, rows(*gates), biases_of(*gating), ()), None
        if self.concepts:
            concepts = self.concepts.read(inputs, self.word_embedding, training)
            constants = constants._replace(concepts=concepts.attention)
            kernels["concept_values"] = concepts.values
        return Condition(constants, kernels, rows(*output), rows(*logits), kernel, concepts), state

    def step(
        self, condition: Condition, tokens: Tensor, state: State, copied: Tensor = None
    ) -> tuple[Tensor, State]:
        """The logits [R, V] of the word after `tokens` [R], and the new state.

        `copied` [R, N] is the chance that each token was copied from each slot.
        """
        word = self._embed_last(condition.concepts, tokens, copied)
        matmul = named_matmul(condition.kernels)
        (features, _), state = self._recurrent_step(
            matmul, condition.constants, self.word_terms(word), state
        )
        logits = self._output_logits(condition, features[:, None], word[:, None], training=False)
        return logits[:, 0], state

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        tokens, samples = caption_rows(inputs["tokens"])
        condition, first_state = self.begin(inputs, samples, training)
        words = self._embed_captions(condition.concepts, inputs)[:, :-1]
        words = self.drop_word(words, training=training)
        # Only the recurrence is in the loop; the matmuls before and after take all steps at once.
        terms = apply_dense(self.word_terms, words)
        features, attention = unroll(
            self._recurrent_step, condition.kernels, condition.constants, terms, first_state
        )
        outputs = {
            "logits": self._output_logits(condition, features, words, training),
            "attention": attention,
        }
        if self._has_l2:
            hidden = features[..., : self.settings.hidden_dim]
            outputs["style_logits"] = apply_dense(self.style_head, hidden)
        if self.punctuation:
            outputs["form_logits"] = self.form_logits(tokens[:, 1:])
        return outputs

    def _style(self, table: layers.Embedding | None, weights: Tensor, training: bool) -> Tensor:
        if table is None:
            return weights
        return self.drop_style(ops.matmul(weights, table.embeddings), training=training)

    def _recurrent_step(
        self, matmul: NamedMatmul, constants: StepConstants, word_terms: Tensor, state: State
    ) -> tuple[tuple[Tensor, Tensor], State]:
        """The one recurrent step (Eq. 6): the output layer's input, attention, and the state."""
        query = matmul("query", state.hidden)
        if self.settings.attend_with_word:
            word_terms, word_query = ops.split(word_terms, [4 * self.settings.hidden_dim], axis=-1)
            query += word_query
        if self.concepts:
            query, concept_query = ops.split(query, 2, axis=-1)
        weights = self.attention.compute_weights(constants.cache, query)
        context = matmul("values", weights)
        if self.settings.gate_context:
            context *= ops.sigmoid(
                matmul("context_gate", state.hidden) + constants.biases["context_gate"]
            )
        if self.concepts:
            on_slots = self.concepts.attention.compute_weights(constants.concepts, concept_query)
            context = ops.concatenate([context, matmul("concept_values", on_slots)], axis=-1)
        gates = matmul("recurrent_gates", ops.concatenate([state.hidden, context], axis=-1))
        state = State(*lstm_update(gates + word_terms + constants.gates, state.cell))
        return (ops.concatenate([state.hidden, context], axis=-1), weights), state

    def _output_logits(
        self, condition: Condition, features: Tensor, words: Tensor, training: bool
    ) -> Tensor:
        """Eq. 3: the logits [R, T, V] from states and contexts side by side, [R, T, H + C]."""
        if training and not self.settings.output_context_dropout:
            hidden, context = ops.split(features, [self.settings.hidden_dim], axis=-1)
            features = ops.concatenate([self.drop(hidden, training=True), context], axis=-1)
        else:
            features = self.drop(features, training=training)
        states = features
        if self.settings.output != "linear":
            features = apply_dense(self.deep_output, features) + words + condition.output[:, None]
            features = self.drop(ops.tanh(features), training=training)
        logits = ops.tensordot(features, condition.word_kernel, 1)
        logits += (self.word_bias + condition.logits)[:, None]
        return self._with_copy_logits(condition.concepts, states, logits)

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any) -> Sums:
        tokens, samples = caption_rows(x["tokens"])
        targets, terms = tokens[:, 1:], self._text_losses(x, y_pred)
        real = ops.cast(ops.not_equal(targets, PAD), "float32")
        attended = ops.sum(ops.cast(y_pred["attention"], "float32") * real[..., None], axis=1)
        mask = x.get("region_mask")
        regions = 1 if mask is None else repeat_per_sample(ops.cast(mask, "float32"), samples)
        terms["attention_loss"] = ops.sum(regions * (1 - attended) ** 2, axis=1)
        if self._has_l2:
            style = repeat_per_sample(ops.cast(x["style"], targets.dtype), samples)
            styles = ops.zeros_like(targets) + style[:, None]
            missed = ops.sum(cross_entropy(y_pred["style_logits"], styles, 0.0) * real, axis=1)
            terms["sentiment_loss"] = missed / ops.maximum(ops.sum(real, axis=1), 1)
        weights = 1.0 if sample_weight is None else caption_weights(sample_weight, samples)
        sums = {name: ops.sum(term * weights) for name, term in terms.items()}
        return sums | {EXAMPLES: ops.cast(ops.shape(targets)[0], "float32")}

    def loss_from(self, sums: Sums) -> Tensor:
        """L1 (Eq. 2) plus L2 (Eq. 4), averaged over the captions."""
        weights = {
            "attention_loss": self.settings.attention_loss_weight,
            "sentiment_loss": self.settings.sentiment_loss_weight,
        }
        return (
            sum(weights.get(m.name, 1.0) * sums[m.name] for m in self.loss_terms) / sums[EXAMPLES]
        )

    def track(self, sums: Sums) -> None:
        for metric in self.loss_terms:
            metric.update_state(sums[metric.name] / sums[EXAMPLES], sums[EXAMPLES])
