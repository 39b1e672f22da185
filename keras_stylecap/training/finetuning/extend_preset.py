"""A copy of a preset that has room for more words and styles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.lexicon import StyleWords


def extend_preset(preset: Preset, words: Sequence[str], styles: Sequence[str]) -> Preset:
    """New words and styles come last, so the old ones keep their ids and their weights."""
    old, config = preset.model, preset.config
    vocabulary = preset.vocabulary.extended(words)
    added = {style: StyleWords() for style in styles if style not in config.styles}
    settings = dict(config.model)
    if settings.get("clusters"):
        settings["clusters"] = [*settings["clusters"], *[None] * len(added)]
    config = config.changed(model=settings, styles=config.styles | added)
    model = type(old)(len(vocabulary), len(config.styles), **settings)
    known = named_weights(old)
    for name, weight in named_weights(model).items():
        values = known[name].numpy()
        room = [(0, new - size) for new, size in zip(weight.shape, values.shape, strict=True)]
        # New rows start at the old rows' mean plus noise; a new word's bias at the lowest bias.
        start = np.pad(values, room, "minimum" if name == "word_bias" else "mean")
        is_new = np.pad(np.zeros_like(values), room, constant_values=1)
        weight.assign(start + is_new * weight.numpy())
    return replace(preset, config=config, vocabulary=vocabulary, model=model)
