"""Style-SeqCVAE's recurrence from one word to the next, which training and decoding share.

R rows, K regions, C context width, H LSTM width, Z latent width, N concept width.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import Attention, AttentionCache
from keras_stylecap.models.building_blocks import lstm_update
from keras_stylecap.models.named_matmul import NamedMatmul
from keras_stylecap.models.priors import Prior


class StepConstants(NamedTuple):
    """What the step reads, beside its kernels."""

    cache: AttentionCache
    prior: Tensor
    gates: Tensor  # [R, 4H], of the attention LSTM
    biases: Mapping[str, Tensor]
    concepts: Any  # Their `AttentionCache`, or () without them


class State(NamedTuple):
    attention_hidden: Tensor  # [R, H]
    attention_cell: Tensor  # [R, H]
    hidden: Tensor  # [R, H], of the decoder LSTM
    cell: Tensor  # [R, H]


class AttentionOutput(NamedTuple):
    """The first half of a step, from which the latent is computed."""

    attention: Tensor  # [R, K]
    context: Tensor  # [R, C], or None where the regions' gates are taken before the loop
    prior_mean: Tensor  # [R, Z], which is also the paper's condition c(I)
    lstm_input: Tensor  # [R, 2H + Z]: what else both the encoder and the decoder LSTM read


class StyleSeqCVAECell(NamedTuple):
    attention: Attention
    prior: Prior
    by_region: bool  # Whether the regions were projected to the gates before the loop.
    posterior_from_prior: bool  # Its mean is an offset from the prior's, so the KL starts low.
    concept_attention: Attention | None
    latent_picks_concept: bool

    def attend(
        self, matmul: NamedMatmul, consts: StepConstants, word_gates: Tensor, state: State
    ) -> tuple[State, AttentionOutput]:
        """The step up to the latent: the attention LSTM, the attention and the prior."""
        both = ops.concatenate([state.attention_hidden, state.hidden], axis=-1)
        gates = matmul("attention_gates", both) + word_gates + consts.gates
        hidden, cell = lstm_update(gates, state.attention_cell)
        attention = self.attention.compute_weights(consts.cache, matmul("query", hidden))
        context = None if self.by_region else matmul("values", attention)
        prior_mean = self.prior.mean(consts.prior, attention)
        lstm_input = ops.concatenate([hidden, state.hidden, prior_mean], axis=-1)
        state = state._replace(attention_hidden=hidden, attention_cell=cell)
        return state, AttentionOutput(attention, context, prior_mean, lstm_input)

    def decode(
        self,
        matmul: NamedMatmul,
        consts: StepConstants,
        attn: AttentionOutput,
        latent: Tensor,
        state: State,
    ) -> tuple[State, Tensor]:
        """The rest of the step: the decoder LSTM, and its own input [R, Z + N].

        That is the latent, and then the attended concepts.
        """
        own = latent
        if self.concept_attention:
            seen = latent if self.latent_picks_concept else attn.prior_mean
            query = matmul("concept_query", ops.concatenate([state.attention_hidden, seen], -1))
            on_slots = self.concept_attention.compute_weights(consts.concepts, query)
            own = ops.concatenate([latent, matmul("concept_values", on_slots)], axis=-1)
        gates = self._gates("decoder_gates", matmul, consts, attn, own)
        hidden, cell = lstm_update(gates, state.cell)
        return state._replace(hidden=hidden, cell=cell), own

    def teacher_forced_step(
        self, matmul: NamedMatmul, shared: Any, given: Any, last: Any
    ) -> tuple[Any, Any]:
        """The whole step in training, where the encoder LSTM gives the latent."""
        (consts, informed), (word_gates, noise, target_gates) = shared, given
        state, (encoded, encoder_cell) = last
        state, attn = self.attend(matmul, consts, word_gates, state)
        gates = self._gates("encoder_gates", matmul, consts, attn, encoded) + target_gates
        encoded, encoder_cell = lstm_update(gates, encoder_cell)
        posterior = matmul("posterior_head", encoded) + consts.biases["posterior_head"]
        mean, log_variance = ops.split(posterior, 2, axis=-1)
        if self.posterior_from_prior:
            mean += attn.prior_mean
        latent = ops.where(informed, mean + ops.exp(log_variance / 2) * noise, attn.prior_mean)
        state, own = self.decode(matmul, consts, attn, latent, state)
        outputs = (state.hidden, attn.attention, attn.prior_mean, own, mean, log_variance)
        return outputs, (state, (encoded, encoder_cell))

    def _gates(
        self,
        lstm: str,
        matmul: NamedMatmul,
        consts: StepConstants,
        attn: AttentionOutput,
        own: Tensor,
    ) -> Tensor:
        """The gates of the encoder or the decoder LSTM, whose input ends in its `own` part."""
        if self.by_region:
            gates = matmul(f"{lstm} by region", attn.attention)
            gates += matmul(lstm, ops.concatenate([attn.lstm_input, own], axis=-1))
        else:
            gates = matmul(lstm, ops.concatenate([attn.context, attn.lstm_input, own], axis=-1))
        return gates + consts.biases[lstm]
