"""Style-SeqCVAE (Klein et al., 2021): a two-LSTM captioner with a latent at each word.

B photos, S captions of each, R = B * S rows, T steps, K regions, D feature width, C context width,
H LSTM width, E encoder width, M word width, Z latent width, V words.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
from keras import layers, ops

from keras_stylecap.models.attention import Memory, attended
from keras_stylecap.models.building_blocks import (
    cross_entropy,
    dense,
    embedding,
    for_samples,
    lstm_update,
    rowwise,
)
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.priors import build_prior, gaussian_kl
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.models.summed_loss_model import EXAMPLES, Sums
from keras_stylecap.models.unroll import unroll
from keras_stylecap.tensor import Tensor
from keras_stylecap.text.vocabulary import PAD


class Condition(NamedTuple):
    """Every product of the photo and the style, taken once outside the loop."""

    memory: Memory
    prior: Tensor
    gates: Tensor  # [R, 4H], of the attention LSTM
    output: Tensor  # [R, M], or 0 without `deep_output`
    noise: Tensor  # [R, T, Z], or None for the prior's mean
    word_kernel: Tensor  # [M, V]. Transposed in the loop, it would halve its product's speed
    region_gates: Tensor = None  # [B, K, 4H], each region's share of the decoder LSTM's gates
    other_kernel: Tensor = None  # [2H + 2Z, 4H], for the rest of that LSTM's input


class State(NamedTuple):
    attention_hidden: Tensor  # [R, H]
    attention_cell: Tensor  # [R, H]
    hidden: Tensor  # [R, H], of the decoder LSTM
    cell: Tensor  # [R, H]


class Glance(NamedTuple):
    """What a step knows before its latent."""

    attention: Tensor  # [R, K]
    context: Tensor  # [R, C]
    prior_mean: Tensor  # [R, Z], which is also the paper's condition c(I)
    known: Tensor  # [R, C + 2H + Z]: the input that the encoder and the decoder LSTM share


@keras.saving.register_keras_serializable(package="keras_stylecap")
class StyleSeqCVAE(CaptionModel[StyleSeqCVAESettings]):
    """Predicts a caption's next word from a photo's regions, a style and a latent.

    The input is a dict, and holds the targets too, so `compile` needs no loss:

    - `regions` [B, K, D], and optionally `region_mask` [B, K], true for a real region;
    - `pooled` [B, D], with `use_pooled`;
    - `region_attributes` [B, K, A], 1 for what a region has, with a prior that follows them;
    - `style` [B], an index;
    - `tokens` [B, T + 1]: the start token, the words, the end token, then padding;
    - optionally `noise` [B, T, Z], standard normal. Without it, training draws its own, and
      evaluation takes the posterior's mean;
    - optionally `informed` [B], false for a caption whose latents are to be the prior's mean.

    The output has `logits` [B, T, V] for `tokens[:, 1:]`, `attention` [B, T, K], `kl` [B, T], and
    `prior_mean`, `posterior_mean` and `posterior_log_variance`, each [B, T, Z]. `informed` [B] is
    false for a caption that latent dropout gave the prior's mean.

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
        self.known_dim = self.context_dim + 2 * self.settings.hidden_dim + self.latent_dim
        self._build_photo_layers("tanh")
        self.prior = build_prior(self.settings, num_styles)
        self._build_decoder_layers()
        self._build_encoder_layers()
        self.drop = layers.Dropout(self.settings.dropout)
        self._build_input_dropout()
        self.seeds = keras.random.SeedGenerator()
        self.word_loss = keras.metrics.Mean(name="word_loss")
        self.kl_loss = keras.metrics.Mean(name="kl_loss")
        self.kl_per_word = keras.metrics.Mean(name="kl_per_word")
        self.built = True

    def _build_decoder_layers(self) -> None:
        settings, hidden, width = self.settings, self.settings.hidden_dim, self.settings.word_dim
        self.word_embedding = embedding("word_embedding", self.vocabulary_size, width)
        self.word_gates = dense("word_gates", width, 4 * hidden, bias=True)
        self.summary_gates = dense("summary_gates", self.summary_dim, 4 * hidden)
        self.attention_gates = dense("attention_gates", 2 * hidden, 4 * hidden)
        self.query = dense("query", hidden, settings.attention_dim)
        inputs = self.known_dim + self.latent_dim
        self.decoder_gates = dense("decoder_gates", inputs, 4 * hidden, bias=True)
        self.output_layer = dense("output_layer", hidden, width, bias=True)
        if settings.deep_output:
            self.summary_output = dense("summary_output", self.summary_dim, width)
            self.context_output = dense("context_output", self.context_dim, width)
            self.latent_output = dense("latent_output", 2 * self.latent_dim, width)
        self.word_bias = self.add_weight((self.vocabulary_size,), "zeros", name="word_bias")

    def _build_encoder_layers(self) -> None:
        posterior, width, word = self.settings.posterior, self.encoder_dim, self.settings.word_dim
        self.encoder_gates = dense("encoder_gates", self.known_dim + width, 4 * width, bias=True)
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
        condition, start = self._condition(inputs, samples, training)
        # A linear map of attended regions is the attended map of the regions. That pays when they
        # serve many rows, and not in training, where a caption has fewer words than regions.
        own, other = ops.split(self.decoder_gates.kernel, [self.context_dim])
        region_gates = ops.tensordot(condition.memory.values, own, 1)
        return condition._replace(region_gates=region_gates, other_kernel=other), start

    def _condition(
        self, inputs: Mapping[str, Tensor], samples: int, training: bool
    ) -> tuple[Condition, tuple[State, Tensor]]:
        memory, summary = self._read_photo(inputs, training)
        prior = self.prior.prepare(
            {**inputs, "style_weights": self._style_weights(inputs)}, samples
        )
        gates = for_samples(self.summary_gates(summary), samples)
        zeros = ops.zeros_like(gates[:, : self.settings.hidden_dim])
        output = zeros[:, :1]
        if self.settings.deep_output:
            output = for_samples(self.summary_output(summary), samples)
        noise = inputs.get("noise")
        if noise is not None and len(noise.shape) == 4:
            noise = ops.reshape(noise, (-1, *noise.shape[2:]))
        position = ops.cast(zeros[:, 0], "int32")
        state = State(zeros, zeros, zeros, zeros)
        word_kernel = ops.transpose(self.word_embedding.embeddings)
        return Condition(memory, prior, gates, output, noise, word_kernel), (state, position)

    def step(
        self, condition: Condition, tokens: Tensor, last: tuple[State, Tensor]
    ) -> tuple[Tensor, tuple[State, Tensor]]:
        """The logits [R, V] of the word after `tokens` [R], and the new state and position."""
        state, position = last
        word = self.word_embedding(tokens)
        state, glance = self._attend(condition, self.word_gates(word), state)
        latent = glance.prior_mean
        if condition.noise is not None:
            latent += ops.take(condition.noise, position[0], axis=1)
        state = self._decode(condition, glance, latent, state)
        parts = (state.hidden, word, glance.context, glance.prior_mean, latent)
        logits = self._read_out(condition, [part[:, None] for part in parts], training=False)
        return logits[:, 0], (state, position + 1)

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        condition, (first_state, _) = self._condition(inputs, 1, training)
        words = self.drop_word(self.word_embedding(inputs["tokens"][:, :-1]), training=training)
        targets = inputs["tokens"][:, 1:]
        noise, informed = self._posterior_noise(condition.noise, targets, training)
        if "informed" in inputs:
            informed = ops.cast(inputs["informed"], "bool")[:, None]
        gates_dim, latent_dim = 4 * self.settings.hidden_dim, self.latent_dim

        def advance(given: Tensor, last: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
            cuts = [gates_dim, gates_dim + latent_dim]
            word_gates, noise, target_gates = ops.split(given, cuts, axis=-1)
            state, glance = self._attend(condition, word_gates, State(*last[:4]))
            gates = self.encoder_gates(ops.concatenate([glance.known, last[4]], axis=-1))
            encoded = lstm_update(gates + target_gates, last[5])
            mean, log_variance = ops.split(self.posterior_head(encoded[0]), 2, axis=-1)
            if self.settings.posterior != "past":
                mean += glance.prior_mean  # So the KL starts near zero in every style.
            drawn = mean + ops.exp(log_variance / 2) * noise
            latent = ops.where(informed, drawn, glance.prior_mean)
            state = self._decode(condition, glance, latent, state)
            outputs = [state.hidden, glance.context, glance.prior_mean, latent, mean, log_variance]
            return ops.concatenate([*outputs, glance.attention], axis=-1), (*state, *encoded)

        # Only the recurrence is in the loop; the products on either side take all steps at once.
        given = [rowwise(self.word_gates, words), noise, self._target_gates(targets, noise)]
        encoder_state = [self._encoder_zeros(targets)] * 2
        steps = unroll(advance, ops.concatenate(given, axis=-1), [*first_state, *encoder_state])
        start = self.settings.hidden_dim + self.context_dim
        cuts = [self.settings.hidden_dim, *range(start, start + 4 * latent_dim + 1, latent_dim)]
        hidden, context, prior_mean, latent, mean, log_variance, attention = ops.split(
            steps, cuts, axis=-1
        )
        logits = self._read_out(condition, [hidden, words, context, prior_mean, latent], training)
        return {
            "logits": logits,
            "attention": attention,
            "kl": ops.where(informed, gaussian_kl(mean, log_variance, prior_mean), 0),
            "informed": informed[:, 0],
            "prior_mean": prior_mean,
            "posterior_mean": mean,
            "posterior_log_variance": log_variance,
        }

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

    def _encoder_zeros(self, targets: Tensor) -> Tensor:
        return ops.zeros((ops.shape(targets)[0], self.encoder_dim), self.compute_dtype)

    def _target_gates(self, targets: Tensor, noise: Tensor) -> Tensor:
        """What the encoder LSTM is told of the words to come: [B, T, 4E], or 0 for `past`."""
        if self.settings.posterior == "past":
            return ops.zeros_like(noise[..., :1])
        words = self.word_embedding(targets)
        if self.settings.posterior == "next_word":
            return rowwise(self.target_gates, words)

        def read(given: Tensor, last: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
            real, word_gates = ops.split(given, [1], axis=-1)
            hidden, cell = lstm_update(word_gates + self.backward_gates(last[0]), last[1])
            return hidden, (hidden * real, cell * real)  # Padding leaves the state at zero.

        real = ops.cast(ops.not_equal(targets, PAD), words.dtype)[..., None]
        given = ops.concatenate([real, rowwise(self.backward_words, words)], axis=-1)
        future = unroll(read, ops.flip(given, 1), [self._encoder_zeros(targets)] * 2)
        return rowwise(self.target_gates, ops.flip(future, 1))

    def _attend(
        self, condition: Condition, word_gates: Tensor, state: State
    ) -> tuple[State, Glance]:
        """The recurrent step up to the latent: the attention LSTM, the attention and the prior."""
        both = ops.concatenate([state.attention_hidden, state.hidden], axis=-1)
        gates = self.attention_gates(both) + word_gates + condition.gates
        hidden, cell = lstm_update(gates, state.attention_cell)
        context, attention = self.attention.attend(condition.memory, self.query(hidden))
        prior_mean = self.prior.mean(condition.prior, attention)
        known = ops.concatenate([context, hidden, state.hidden, prior_mean], axis=-1)
        state = state._replace(attention_hidden=hidden, attention_cell=cell)
        return state, Glance(attention, context, prior_mean, known)

    def _decode(self, condition: Condition, glance: Glance, latent: Tensor, state: State) -> State:
        """The rest of the recurrent step: the decoder LSTM."""
        given = ops.concatenate([glance.known, latent], axis=-1)
        if condition.region_gates is None:
            gates = self.decoder_gates(given)
        else:
            gates = attended(glance.attention, condition.region_gates) + self.decoder_gates.bias
            gates += ops.matmul(given[:, self.context_dim :], condition.other_kernel)
        hidden, cell = lstm_update(gates, state.cell)
        return state._replace(hidden=hidden, cell=cell)

    def _read_out(self, condition: Condition, parts: Sequence[Tensor], training: bool) -> Tensor:
        """The logits [R, T, V], through the transposed word embeddings."""
        hidden, words, context, prior_mean, latent = parts
        features = rowwise(self.output_layer, self.drop(hidden, training=training))
        if self.settings.deep_output:
            features += rowwise(self.context_output, self.drop(context, training=training))
            features += rowwise(self.latent_output, ops.concatenate([prior_mean, latent], axis=-1))
            features += words + condition.output[:, None]
        features = self.drop(ops.tanh(features), training=training)
        return ops.tensordot(features, condition.word_kernel, 1) + self.word_bias

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any = None) -> Sums:
        settings, targets = self.settings, x["tokens"][:, 1:]
        real = ops.cast(ops.not_equal(targets, PAD), "float32")
        if sample_weight is not None:
            real *= ops.cast(sample_weight, "float32")[:, None]
        missed = cross_entropy(y_pred["logits"], targets, settings.label_smoothing)
        return {
            "word": ops.sum(missed * real),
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
        return (sums["word"] + self.settings.kl_weight * excess) / sums[EXAMPLES]

    def track(self, sums: Sums) -> None:
        captions, words = sums[EXAMPLES], sums["informed_words"]
        self.word_loss.update_state(sums["word"] / captions, captions)
        self.kl_loss.update_state(sums["kl"] / captions, captions)
        self.kl_per_word.update_state(ops.divide_no_nan(sums["kl"], words), words)
