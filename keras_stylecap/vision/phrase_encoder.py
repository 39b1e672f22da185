"""SigLIP's text tower, which says how well a phrase agrees with a photo."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from safetensors import safe_open

from keras_stylecap.core.hub import download
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec

_BATCH = 16


def phrase_token_ids(spec: EncoderSpec, phrases: Sequence[str]) -> np.ndarray:
    """[phrases, `TEXT_LENGTH`]. The tower was trained on lower case padded to that length."""
    import tensorflow_text  # Slow to import, and only training needs it.

    model = download(spec.name, "tokenizer.model", spec.revision).read_bytes()
    tokenizer = tensorflow_text.SentencepieceTokenizer(model)
    pad, end = tokenizer.string_to_id(["<pad>", "<eos>"]).numpy()
    pieces = tokenizer.tokenize([phrase.lower() for phrase in phrases])[:, : siglip.TEXT_LENGTH - 1]
    ids = tf.concat([pieces, tf.fill([len(phrases), 1], end)], axis=1)
    return np.asarray(ids.to_tensor(pad, shape=(None, siglip.TEXT_LENGTH)))


def encode_phrases(spec: EncoderSpec, phrases: Sequence[str]) -> np.ndarray:
    """[phrases, D]: vectors in the space of a SigLIP 2 encoder's pooled photo vectors."""
    checkpoint = download(spec.name, "model.safetensors", spec.revision)
    ids = phrase_token_ids(spec, phrases)
    used, places = np.unique(ids, return_inverse=True)
    with safe_open(checkpoint, "numpy") as stored:  # The whole table is 786 MB.
        table = stored.get_slice("text_model.embeddings.token_embedding.weight")
        rows = np.concatenate([table[index : index + 1] for index in used.tolist()])
    weights = siglip.stored_variables(checkpoint, siglip.TEXT_PREFIX)
    tower = tf.function(siglip.SiglipTextTower(weights).call, autograph=False)
    return np.concatenate(
        [tower(rows[places[start : start + _BATCH]]) for start in range(0, len(ids), _BATCH)]
    )
