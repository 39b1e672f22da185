"""DistilBERT fine-tuned on the Stanford Sentiment Treebank, through KerasHub."""

from collections.abc import Sequence

import keras_hub
import numpy as np
from safetensors import safe_open

from keras_stylecap.core.hub import download

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVISION = "714eb0fa89d2f80546fda750413ed43d93601a13"
_MOST_TOKENS, _BATCH = 128, 32


def positive_odds(texts: Sequence[str]) -> np.ndarray:
    """The log-odds that each text is positive and not negative. It knows no neutral."""
    files = ("vocab.txt", "config.json", "model.safetensors")
    vocabulary, config, weights = (download(NAME, name, REVISION) for name in files)
    tokenizer = keras_hub.tokenizers.DistilBertTokenizer(str(vocabulary), lowercase=True)
    prepare = keras_hub.models.DistilBertTextClassifierPreprocessor(tokenizer, _MOST_TOKENS)
    inputs = {name: np.asarray(x) for name, x in prepare(list(texts)).items()}
    longest = inputs["padding_mask"].sum(axis=1).max()
    backbone = keras_hub.models.Backbone.from_preset(str(config.parent))
    first_tokens = [
        backbone.predict_on_batch(
            {k: x[start : start + _BATCH, :longest] for k, x in inputs.items()}
        )[:, 0].copy()
        for start in range(0, len(texts), _BATCH)
    ]
    # KerasHub reads the published backbone, but not its head.
    with safe_open(weights, "numpy") as stored:

        def dense(name: str, x: np.ndarray) -> np.ndarray:
            return np.asarray(
                x @ stored.get_tensor(f"{name}.weight").T + stored.get_tensor(f"{name}.bias")
            )

        hidden = np.maximum(dense("pre_classifier", np.concatenate(first_tokens)), 0)
        negative, positive = dense("classifier", hidden).T
    return np.asarray(positive - negative)
