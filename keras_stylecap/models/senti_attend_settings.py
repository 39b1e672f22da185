"""The architecture and loss of Senti-Attend."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from keras_stylecap.settings import Settings

Rate = Annotated[float, Field(ge=0, lt=1)]


class SentiAttendSettings(Settings):
    """The defaults are the paper's equations and sizes.

    Args:
        variant: `full`; the ablations `no_l2`, `no_e2_l2` and `no_e1_e2_l2` (one-hot styles in
            place of both embeddings); or `attend`, which ignores the style.
        hidden_dim: Width of the LSTM.
        word_dim: Width of a word embedding.
        style_dim: Width of each style embedding, E1 and E2.
        attention_dim: Width of the attention's hidden layer.
        region_dim: If set, regions pass through a ReLU layer of this width first.
        output: `linear` is Eq. 3. `deep` is the authors' code: a tanh layer that also sees the
            last word. `tied` is `deep` with the word embeddings as its output matrix.
        gate_context: Scale the context by a sigmoid of the last state, as the authors' code does.
        attend_with_word: The attention also sees the last word.
        use_pooled: Feed the encoder's pooled vector to the first state and to every step.
        dropout: Rate on the attended regions and around the output layer.
        style_dropout: Rate on E1 and E2.
        feature_dropout: Rate on the channels of the encoder's features.
        word_dropout: Rate on word embeddings.
        label_smoothing: Share of the word loss spread over the vocabulary.
        attention_loss_weight: Weight of the regulariser in Eq. 2.
        sentiment_loss_weight: Weight of L2, Eq. 4. Only `full` has it.
    """

    variant: Literal["full", "no_l2", "no_e2_l2", "no_e1_e2_l2", "attend"] = "full"
    hidden_dim: PositiveInt = 2048
    word_dim: PositiveInt = 512
    style_dim: PositiveInt = 256
    attention_dim: PositiveInt = 512
    region_dim: PositiveInt | None = None
    output: Literal["linear", "deep", "tied"] = "linear"
    gate_context: bool = False
    attend_with_word: bool = False
    use_pooled: bool = False
    dropout: Rate = 0.5
    style_dropout: Rate = 0.5
    feature_dropout: Rate = 0.0
    word_dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    attention_loss_weight: NonNegativeFloat = 1.0
    sentiment_loss_weight: NonNegativeFloat = 1.0
