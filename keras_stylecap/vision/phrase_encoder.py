"""SigLIP's text tower, which says how well a phrase agrees with a photo."""

from collections.abc import Sequence

import numpy as np
import sentencepiece
import tensorflow as tf
from safetensors import safe_open

from keras_stylecap.core.hub import download
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec

_BATCH = 16


def encode_phrases(spec: EncoderSpec, phrases: Sequence[str]) -> np.ndarray:
    """[phrases, D]: vectors in the space of a SigLIP 2 encoder's pooled photo vectors."""
    checkpoint = download(spec.name, "model.safetensors", spec.revision)
    tokenizer = sentencepiece.SentencePieceProcessor(
        model_file=str(download(spec.name, "tokenizer.model", spec.revision))
    )
    # The tower was trained on lower-case text padded to full length, and attends to padding.
    ids = np.full((len(phrases), siglip.TEXT_LENGTH), tokenizer.pad_id())
    for row, phrase in zip(ids, phrases, strict=True):
        pieces = [*tokenizer.encode(phrase.lower())[: siglip.TEXT_LENGTH - 1], tokenizer.eos_id()]
        row[: len(pieces)] = pieces
    used, places = np.unique(ids, return_inverse=True)
    with safe_open(checkpoint, "numpy") as stored:  # The whole table is 786 MB.
        table = stored.get_slice("text_model.embeddings.token_embedding.weight")
        rows = np.concatenate([table[index : index + 1] for index in used.tolist()])
    tower = tf.function(siglip.SiglipTextTower(checkpoint).call, autograph=False)
    return np.concatenate(
        [tower(rows[places[start : start + _BATCH]]) for start in range(0, len(ids), _BATCH)]
    )
