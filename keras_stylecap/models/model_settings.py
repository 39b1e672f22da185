"""The settings that both captioners have."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from keras_stylecap.core.settings import Settings
from keras_stylecap.text.sentences import COMMA_ONLY, MARKS

Rate = Annotated[float, Field(ge=0, lt=1)]


class ModelSettings(Settings):
    """Each model gives the sizes its paper's defaults.

    Args:
        hidden_dim: Width of an LSTM.
        word_dim: Width of a word embedding.
        attention_dim: Width of the attention's hidden layer.
        region_dim: If set, regions pass through a ReLU layer of this width first.
        use_pooled: The encoder's pooled vector stands for the whole photo, not the mean region.
        dropout: Rate on the attended regions and around the output layer.
        feature_dropout: Rate on the channels of the encoder's features.
        word_dropout: Rate on word embeddings.
        label_smoothing: Share of the word loss spread over the vocabulary.
        concept_dim: If set, the model attends to a photo's concepts at this width, can copy their
            names, and predicts capitals and commas.
        marks: How many of `text.sentences.MARKS` such a model predicts.
        standardize_features: `adapt` gives each feature channel zero mean and unit variance.
        embedding_init_range: Embeddings start uniform within this distance of zero.
    """

    hidden_dim: PositiveInt
    word_dim: PositiveInt
    attention_dim: PositiveInt
    region_dim: PositiveInt | None = None
    use_pooled: bool = False
    dropout: Rate = 0.0
    feature_dropout: Rate = 0.0
    word_dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    concept_dim: NonNegativeInt = 0
    marks: int = Field(COMMA_ONLY, ge=1, le=len(MARKS))
    standardize_features: bool = True
    embedding_init_range: PositiveFloat = 0.1

    def for_styles(self, names: Sequence[str]) -> Self:
        """With whatever follows from the names of the styles filled in."""
        return self
