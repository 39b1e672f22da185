"""Starts a model from a preset's weights, whose words and styles may be other ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.vocabulary import Vocabulary

# The axis of each weight that has a place for every word, or for every style.
_BY_WORD = {
    "word_embedding/embeddings": 0,
    "word_bias": 0,
    "word_head/kernel": 1,
    "style_words/kernel": 1,
}
_BY_STYLE = {
    "e1/embeddings": 0,
    "e2/embeddings": 0,
    "style_head/kernel": 1,
    "style_head/bias": 0,
    "prior/learned": 0,
}
_FROM_DATA = "prior/table"


def warm_start(
    model: CaptionModel[Any], vocabulary: Vocabulary, styles: Sequence[str], start: Preset
) -> list[str]:
    """Copies each weight that has the same name and shape, and gives the names of the others.

    Words and styles go by their names, and new ones keep the values that they have.
    """
    known, fresh = named_weights(start.model), []
    words = _shared(vocabulary.tokens, start.vocabulary.tokens)
    moves = {name: (axis, words) for name, axis in _BY_WORD.items()}
    moves |= {x: (axis, _shared(styles, [*start.config.styles])) for x, axis in _BY_STYLE.items()}
    for name, weight in named_weights(model).items():
        values = np.array(weight.numpy())
        if name in known and name != _FROM_DATA:
            axis, (ours, theirs) = moves.get(name, (0, (slice(None), slice(None))))
            target, source = (np.moveaxis(x, axis, 0) for x in (values, known[name].numpy()))
            if target.ndim == source.ndim and target[ours].shape == source[theirs].shape:
                target[ours] = source[theirs]
                weight.assign(values)
                continue
        fresh.append(name)
    return fresh


def _shared(ours: Sequence[str], theirs: Sequence[str]) -> tuple[Any, Any]:
    """The indices, in each, of the names that are in both."""
    _, own, other = np.intersect1d(ours, theirs, return_indices=True)
    return own, other
