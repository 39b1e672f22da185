"""Style-SeqCVAE's recurrence from one word to the next, which training and decoding share.

R rows, K regions, C context width, H LSTM width, Z latent width.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.attention import Attention, Memory
from keras_stylecap.models.building_blocks import lstm_update
from keras_stylecap.models.priors import Prior
from keras_stylecap.models.products import Times


class Fixed(NamedTuple):
    """What the step reads, beside its kernels."""

    memory: Memory
    prior: Tensor
    gates: Tensor  # [R, 4H], of the attention LSTM
    biases: Mapping[str, Tensor]


class State(NamedTuple):
    attention_hidden: Tensor  # [R, H]
    attention_cell: Tensor  # [R, H]
    hidden: Tensor  # [R, H], of the decoder LSTM
    cell: Tensor  # [R, H]


class Glance(NamedTuple):
    """What a step knows before its latent."""

    attention: Tensor  # [R, K]
    context: Tensor  # [R, C], or None where the regions' gates are taken before the loop
    prior_mean: Tensor  # [R, Z], which is also the paper's condition c(I)
    known: Tensor  # [R, 2H + Z]: the rest of the input that the encoder and the decoder LSTM share


class Recurrence(NamedTuple):
    attention: Attention
    prior: Prior
    by_region: bool  # Whether the kernels hold each region's share of the gates.
    posterior_from_prior: bool  # Its mean is then an offset, so the KL starts near zero.

    def attend(
        self, times: Times, fixed: Fixed, word_gates: Tensor, state: State
    ) -> tuple[State, Glance]:
        """The step up to the latent: the attention LSTM, the attention and the prior."""
        both = ops.concatenate([state.attention_hidden, state.hidden], axis=-1)
        gates = times("attention_gates", both) + word_gates + fixed.gates
        hidden, cell = lstm_update(gates, state.attention_cell)
        attention = self.attention.weigh(fixed.memory, times("query", hidden))
        context = None if self.by_region else times("values", attention)
        prior_mean = self.prior.mean(fixed.prior, attention)
        known = ops.concatenate([hidden, state.hidden, prior_mean], axis=-1)
        state = state._replace(attention_hidden=hidden, attention_cell=cell)
        return state, Glance(attention, context, prior_mean, known)

    def decode(
        self, times: Times, fixed: Fixed, glance: Glance, latent: Tensor, state: State
    ) -> State:
        """The rest of the step: the decoder LSTM."""
        gates = self._gates("decoder_gates", times, fixed, glance, latent)
        hidden, cell = lstm_update(gates, state.cell)
        return state._replace(hidden=hidden, cell=cell)

    def advance(self, times: Times, constants: Any, given: Any, last: Any) -> tuple[Any, Any]:
        """The whole step in training, where the encoder LSTM gives the latent."""
        (fixed, informed), (word_gates, noise, target_gates) = constants, given
        state, (encoded, encoder_cell) = last
        state, glance = self.attend(times, fixed, word_gates, state)
        gates = self._gates("encoder_gates", times, fixed, glance, encoded) + target_gates
        encoded, encoder_cell = lstm_update(gates, encoder_cell)
        posterior = times("posterior_head", encoded) + fixed.biases["posterior_head"]
        mean, log_variance = ops.split(posterior, 2, axis=-1)
        if self.posterior_from_prior:
            mean += glance.prior_mean
        latent = ops.where(informed, mean + ops.exp(log_variance / 2) * noise, glance.prior_mean)
        state = self.decode(times, fixed, glance, latent, state)
        outputs = (state.hidden, glance.attention, glance.prior_mean, latent, mean, log_variance)
        return outputs, (state, (encoded, encoder_cell))

    def _gates(self, lstm: str, times: Times, fixed: Fixed, glance: Glance, own: Tensor) -> Tensor:
        """The gates of the encoder or the decoder LSTM, whose input ends in its `own` part."""
        if self.by_region:
            gates = times(f"{lstm} by region", glance.attention)
            gates += times(lstm, ops.concatenate([glance.known, own], axis=-1))
        else:
            gates = times(lstm, ops.concatenate([glance.context, glance.known, own], axis=-1))
        return gates + fixed.biases[lstm]
