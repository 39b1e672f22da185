"""Style-SeqCVAE (Klein et al., 2021): a two-LSTM captioner with a latent at each word.

B photos, S captions of each, R = B * S rows, T steps, K regions, D feature width, C context width,
H LSTM width, E encoder width, M word width, Z latent width, V words.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
from keras import layers, ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.building_blocks import (
    apply_dense,
    biases_of,
    caption_rows,
    caption_weights,
    dense,
    kernels_of,
    lstm_update,
    repeat_per_sample,
)
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.concept_reader import ConceptCache
from keras_stylecap.models.named_matmul import Kernels, NamedMatmul, grouped_matmul, named_matmul
from keras_stylecap.models.priors import build_prior, gaussian_kl
from keras_stylecap.models.style_seqcvae_cell import State, StepConstants, StyleSeqCVAECell
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.models.summed_loss_model import EXAMPLES, Sums
from keras_stylecap.models.unroll import unroll
from keras_stylecap.text.vocabulary import PAD


class Condition(NamedTuple):
    """What depends only on the photo and the style, computed once outside the loop."""

    constants: StepConstants
    kernels: Kernels
    values: Tensor  # [B, K, C]
    output: Tensor  # [R, M], or 0 without `deep_output`
    noise: Tensor  # [R, T, Z], or None for the prior's mean
    word_kernel: Tensor  # [M, V]. Transposed once: in the loop, that halves the matmul's speed
    concepts: ConceptCache | None


@keras.saving.register_keras_serializable(package="keras_stylecap")
class StyleSeqCVAE(CaptionModel[StyleSeqCVAESettings]):
    """Predicts a caption's next word from a photo's regions, a style and a latent.

    The input is a dict, and holds the targets too, so `compile` needs no loss:

    - `regions` [B, K, D], and optionally `region_mask` [B, K], true for a real region;
    - `pooled` [B, D], with `use_pooled`;
    - `region_attributes` [B, K, A], 1 for what a region has, with a prior that follows them;
    - `style` [B], an index;
    - optionally `sample_weight` [B], by which a caption's loss is multiplied;
    - `tokens` [B, T + 1]: the start token, the words, the end token, then padding;
    - optionally `noise` [B, T, Z], standard normal. Without it, training draws its own, and
      evaluation takes the posterior's mean;
    - optionally `informed` [B], false for a caption whose latents are to be the prior's mean.

    With `concept_dim` there are more inputs and logits, which `CaptionModel` lists.

    The output has `logits` [B, T, V] for `tokens[:, 1:]`, `attention` [B, T, K], `kl` [B, T], and
    `prior_mean`, `posterior_mean` and `posterior_log_variance`, each [B, T, Z]. `informed` [B] is
    false for a caption that latent dropout gave the prior's mean.

    Tokens [B, S, T + 1] are S captions of each photo in its one style, which share the work on it.
    `noise` and `informed` then have that axis too, and the output has B * S rows.

    Args:
        vocabulary_size: Words, special tokens included.
        num_styles: How many styles there are.
        feature_dim: Width of the encoder's features.
        **kwargs: Any field of `StyleSeqCVAESettings`, or an argument of `keras.Model`.

    Example:
        >>> model = StyleSeqCVAE(100, num_styles=3, feature_dim=16, hidden_dim=32, latent_dim=8)
        >>> model.compile(optimizer="adam")
        >>> model.fit({"regions": regions, "style": styles, "tokens": tokens})
    """

    title = "Style-SeqCVAE"
    settings_class = StyleSeqCVAESettings

    def __init__(
        self, vocabulary_size: int, num_styles: int, feature_dim: int, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, num_styles, feature_dim, **kwargs)
        self.latent_dim = self.settings.latent_dim
        self.encoder_dim = self.settings.encoder_dim or self.settings.hidden_dim
        self.lstm_input_dim = self.context_dim + 2 * self.settings.hidden_dim + self.latent_dim
        self._build_photo_layers("tanh")
        self.prior = build_prior(self.settings, num_styles)
        self._build_decoder_layers()
        self._build_encoder_layers()
        settings = self.settings
        self._build_concept_layers(settings.hidden_dim + self.latent_dim + settings.concept_dim)
        self.drop = layers.Dropout(self.settings.dropout, name="drop")
        self._build_input_dropout()
        self.seeds = keras.random.SeedGenerator()
        terms = ["word_loss"] + ["punctuation_loss"] * bool(settings.concept_dim)
        self.text_terms = [keras.metrics.Mean(name=term) for term in terms]
        self.kl_loss = keras.metrics.Mean(name="kl_loss")
        self.kl_per_word = keras.metrics.Mean(name="kl_per_word")
        self.built = True

    def _build_decoder_layers(self) -> None:
        settings, hidden, width = self.settings, self.settings.hidden_dim, self.settings.word_dim
        self.word_embedding = self._embedding("word_embedding", self.vocabulary_size, width)
        self.word_gates = dense("word_gates", width, 4 * hidden, bias=True)
        self.summary_gates = dense("summary_gates", self.summary_dim, 4 * hidden)
        self.attention_gates = dense("attention_gates", 2 * hidden, 4 * hidden)
        self.query = dense("query", hidden, settings.attention_dim)
        if settings.concept_dim:
            inputs = hidden + self.latent_dim
            self.concept_query = dense("concept_query", inputs, settings.attention_dim)
        inputs = self.lstm_input_dim + self.latent_dim + settings.concept_dim
        self.decoder_gates = dense("decoder_gates", inputs, 4 * hidden, bias=True)
        self.output_layer = dense("output_layer", hidden, width, bias=True)
        if settings.deep_output:
            self.summary_output = dense("summary_output", self.summary_dim, width)
            self.context_output = dense("context_output", self.context_dim, width)
            inputs = 2 * self.latent_dim + settings.concept_dim
            self.latent_output = dense("latent_output", inputs, width)
        self.word_bias = self.add_weight((self.vocabulary_size,), "zeros", name="word_bias")

    def _build_encoder_layers(self) -> None:
        posterior, width, word = self.settings.posterior, self.encoder_dim, self.settings.word_dim
        self.encoder_gates = dense(
            "encoder_gates", self.lstm_input_dim + width, 4 * width, bias=True
        )
        self.posterior_head = dense("posterior_head", width, 2 * self.latent_dim, bias=True)
        if posterior == "future":
            self.backward_words = dense("backward_words", word, 4 * width, bias=True)
            self.backward_gates = dense("backward_gates", width, 4 * width)
        if posterior != "past":
            inputs = width if posterior == "future" else word
            self.target_gates = dense("target_gates", inputs, 4 * width)

    def begin(
        self, inputs: Mapping[str, Tensor], samples: int = 1, training: bool = False
    ) -> tuple[Condition, tuple[State, Tensor]]:
        """What `step` needs for `samples` captions of each photo, in rows photo by photo.

        `inputs["noise"]` [B, S, T, Z] is added to the prior's mean at each of the T steps.
        """
        return self._condition(inputs, samples, training, [self.decoder_gates], by_region=True)

    def _condition(
        self,
        inputs: Mapping[str, Tensor],
        samples: int,
        training: bool,
        lstms: Sequence[layers.Dense],
        by_region: bool,
    ) -> tuple[Condition, tuple[State, Tensor]]:
        """With `by_region`, the regions are projected to the `lstms`' gates here, not in the loop.

        Attention is a weighted sum, so projecting before it gives the same result. That is faster
        for several captions of a photo, and slower for one, which has fewer words than regions.
        """
        cache, values, summary = self._project_features(inputs, training)
        kernels = kernels_of(self.attention_gates, self.query, *lstms)
        if by_region:
            for lstm in lstms:
                own, kernels[lstm.name] = ops.split(kernels[lstm.name], [self.context_dim])
                kernels[f"{lstm.name} by region"] = ops.tensordot(values, own, 1)
        else:
            kernels["values"] = values
        prior = self.prior.prepare(
            {**inputs, "style_weights": self._style_weights(inputs)}, samples
        )
        gates = repeat_per_sample(self.summary_gates(summary), samples)
        zeros = ops.zeros_like(gates[:, : self.settings.hidden_dim])
        output = zeros[:, :1]
        if self.settings.deep_output:
            output = repeat_per_sample(self.summary_output(summary), samples)
        noise = inputs.get("noise")
        if noise is not None and len(noise.shape) == 4:
            noise = ops.reshape(noise, (-1, *ops.shape(noise)[2:]))
        position = ops.cast(zeros[:, 0], "int32")
        state = State(zeros, zeros, zeros, zeros)
        word_kernel = ops.transpose(self.word_embedding.embeddings)
        constants, concepts = StepConstants(cache, prior, gates, biases_of(*lstms), ()), None
        if self.concepts:
            concepts = self.concepts.read(inputs, self.word_embedding, training)
            constants = constants._replace(concepts=concepts.attention)
            kernels |= kernels_of(self.concept_query) | {"concept_values": concepts.values}
        condition = Condition(constants, kernels, values, output, noise, word_kernel, concepts)
        return condition, (state, position)

    def step(
        self,
        condition: Condition,
        tokens: Tensor,
        last: tuple[State, Tensor],
        copied: Tensor = None,
    ) -> tuple[Tensor, tuple[State, Tensor]]:
        """The logits [R, V] of the word after `tokens` [R], and the new state and position.

        `copied` [R, N] is the chance that each token was copied from each slot.
        """
        state, position = last
        matmul, constants = named_matmul(condition.kernels), condition.constants
        word = self._embed_last(condition.concepts, tokens, copied)
        cell = self._cell(by_region=True)
        state, attended = cell.attend(matmul, constants, self.word_gates(word), state)
        latent = attended.prior_mean
        if condition.noise is not None:
            latent += ops.take(condition.noise, position[0], axis=1)
        state, own = cell.decode(matmul, constants, attended, latent, state)
        parts = (state.hidden, word, attended.attention, attended.prior_mean, own)
        logits = self._output_logits(condition, [part[:, None] for part in parts], training=False)
        return logits[:, 0], (state, position + 1)

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        tokens, samples = caption_rows(inputs["tokens"])
        lstms, by_region = [self.encoder_gates, self.decoder_gates], samples > 1
        condition, (first_state, _) = self._condition(inputs, samples, training, lstms, by_region)
        embedded, targets = self._embed_captions(condition.concepts, inputs), tokens[:, 1:]
        words = self.drop_word(embedded[:, :-1], training=training)
        noise, informed = self._posterior_noise(condition.noise, targets, training)
        if "informed" in inputs:
            informed = ops.reshape(ops.cast(inputs["informed"], "bool"), (-1, 1))

        # Only the recurrence is in the loop; the matmuls before and after take all steps at once.
        biases = {**condition.constants.biases, **biases_of(self.posterior_head)}
        target_gates = self._target_gates(targets, embedded[:, 1:])
        hidden, attention, prior_mean, own, mean, log_variance = unroll(
            self._cell(by_region).teacher_forced_step,
            {**condition.kernels, **kernels_of(self.posterior_head)},
            (condition.constants._replace(biases=biases), informed),
            (apply_dense(self.word_gates, words), noise, target_gates),
            (first_state, self._encoder_start(targets)),
        )
        logits = self._output_logits(
            condition, [hidden, words, attention, prior_mean, own], training
        )
        forms = {"form_logits": self.form_logits(targets)} if self.punctuation else {}
        return forms | {
            "logits": logits,
            "attention": attention,
            "kl": ops.where(informed, gaussian_kl(mean, log_variance, prior_mean), 0),
            "informed": informed[:, 0],
            "prior_mean": prior_mean,
            "posterior_mean": mean,
            "posterior_log_variance": log_variance,
        }

    def _cell(self, by_region: bool) -> StyleSeqCVAECell:
        return StyleSeqCVAECell(
            self.attention,
            self.prior,
            by_region,
            self.settings.posterior != "past",
            self.concepts.attention if self.concepts else None,
            self.settings.latent_picks_concept,
        )

    def _posterior_noise(
        self, given: Tensor | None, targets: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        """The noise [B, T, Z], and [B, 1], false for the captions that latent dropout picks."""
        photos, steps = ops.shape(targets)
        shape = (photos, steps, self.latent_dim)
        if given is None:
            given = keras.random.normal(shape, seed=self.seeds) if training else ops.zeros(shape)
            given = ops.cast(given, self.compute_dtype)
        if training and self.settings.latent_dropout:
            draws = keras.random.uniform((photos, 1), seed=self.seeds)
            return given, draws >= self.settings.latent_dropout
        return given, ops.ones((photos, 1), "bool")

    def _encoder_start(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        zeros = ops.zeros((ops.shape(targets)[0], self.encoder_dim), self.compute_dtype)
        return zeros, zeros

    def _target_gates(self, targets: Tensor, words: Tensor) -> Tensor:
        """What the encoder LSTM is told of the words to come: [B, T, 4E], or 0 for `past`."""
        if self.settings.posterior == "past":
            return ops.zeros_like(words[..., :1])
        if self.settings.posterior == "next_word":
            return apply_dense(self.target_gates, words)

        def backward_lstm(matmul: NamedMatmul, _: Any, given: Any, last: Any) -> tuple[Tensor, Any]:
            real, word_gates = given
            hidden, cell = lstm_update(word_gates + matmul("backward_gates", last[0]), last[1])
            return hidden, (hidden * real, cell * real)  # Padding leaves the state at zero.

        real = ops.cast(ops.not_equal(targets, PAD), words.dtype)[..., None]
        given = (ops.flip(real, 1), apply_dense(self.backward_words, ops.flip(words, 1)))
        kernels = kernels_of(self.backward_gates)
        future = unroll(backward_lstm, kernels, (), given, self._encoder_start(targets))
        return apply_dense(self.target_gates, ops.flip(future, 1))

    def _output_logits(
        self, condition: Condition, parts: Sequence[Tensor], training: bool
    ) -> Tensor:
        """The logits [R, T, V], through the transposed word embeddings."""
        hidden, words, attention, prior_mean, own = parts
        hidden = self.drop(hidden, training=training)
        features = apply_dense(self.output_layer, hidden)
        if self.settings.deep_output:
            context = grouped_matmul(
                ops.reshape(attention, (-1, ops.shape(attention)[2])), condition.values
            )
            context = ops.reshape(context, (*ops.shape(attention)[:2], self.context_dim))
            features += apply_dense(self.context_output, self.drop(context, training=training))
            features += apply_dense(self.latent_output, ops.concatenate([prior_mean, own], -1))
            features += words + condition.output[:, None]
        features = self.drop(ops.tanh(features), training=training)
        logits = ops.tensordot(features, condition.word_kernel, 1) + self.word_bias
        if not self.settings.latent_picks_concept:
            own = ops.concatenate([prior_mean, own[..., self.latent_dim :]], axis=-1)
        states = ops.concatenate([hidden, own], axis=-1)
        return self._with_copy_logits(condition.concepts, states, logits)

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any) -> Sums:
        tokens, samples = caption_rows(x["tokens"])
        targets = tokens[:, 1:]
        weights = ops.ones_like(targets[:, 0], "float32")
        if sample_weight is not None:
            weights = caption_weights(sample_weight, samples)
        real = ops.cast(ops.not_equal(targets, PAD), "float32") * weights[:, None]
        return {
            **{
                name: ops.sum(term * weights) for name, term in self._text_losses(x, y_pred).items()
            },
            "kl": ops.sum(y_pred["kl"] * real),
            "informed_words": ops.sum(real * ops.cast(y_pred["informed"], "float32")[:, None]),
            EXAMPLES: ops.cast(ops.shape(targets)[0], "float32"),
        }

    @property
    def coupling_sums(self) -> tuple[str, ...]:
        return ("kl", "informed_words") if self.settings.free_nats else ()

    def loss_from(self, sums: Sums) -> Tensor:
        """The negative of Eq. 2 with a weight on its KL, summed over words, mean over captions."""
        excess = ops.relu(sums["kl"] - self.settings.free_nats * sums["informed_words"])
        text = sum(sums[metric.name] for metric in self.text_terms)
        return (text + self.settings.kl_weight * excess) / sums[EXAMPLES]

    def track(self, sums: Sums) -> None:
        captions, words = sums[EXAMPLES], sums["informed_words"]
        for metric in self.text_terms:
            metric.update_state(sums[metric.name] / captions, captions)
        self.kl_loss.update_state(sums["kl"] / captions, captions)
        self.kl_per_word.update_state(ops.divide_no_nan(sums["kl"], words), words)
