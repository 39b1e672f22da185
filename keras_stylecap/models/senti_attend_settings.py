"""The architecture and loss of Senti-Attend."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from keras_stylecap.models.model_settings import ModelSettings, Rate


class SentiAttendSettings(ModelSettings):
    """`ModelSettings`, and these. The defaults are the paper's equations and sizes.

    Args:
        variant: `full`; the ablations `no_l2`, `no_e2_l2` and `no_e1_e2_l2` (one-hot styles in
            place of both embeddings); or `attend`, which ignores the style.
        style_dim: Width of each style embedding, E1 and E2.
        output: `linear` is Eq. 3. `deep` is the authors' code: a tanh layer that also sees the
            last word. `tied` is `deep` with the word embeddings as its output matrix.
        gate_context: Scale the context by a sigmoid of the last state, as the authors' code does.
        attend_with_word: The attention also sees the last word.
        style_dropout: Rate on E1 and E2.
        output_context_dropout: The context, which is dropped out before the LSTM, is dropped out
            again before the output layer. The paper's configs turn this off.
        attention_loss_weight: Weight of the regulariser in Eq. 2.
        sentiment_loss_weight: Weight of L2, Eq. 4. Only `full` has it.
    """

    variant: Literal["full", "no_l2", "no_e2_l2", "no_e1_e2_l2", "attend"] = "full"
    hidden_dim: PositiveInt = 2048
    word_dim: PositiveInt = 512
    style_dim: PositiveInt = 256
    attention_dim: PositiveInt = 512
    output: Literal["linear", "deep", "tied"] = "linear"
    gate_context: bool = False
    attend_with_word: bool = False
    dropout: Rate = 0.5
    style_dropout: Rate = 0.5
    output_context_dropout: bool = True
    attention_loss_weight: NonNegativeFloat = 1.0
    sentiment_loss_weight: NonNegativeFloat = 1.0
