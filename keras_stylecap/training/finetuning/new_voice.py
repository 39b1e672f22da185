"""A preset with one more set of weights, for the styles that are about to be taught."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.presets.config import Voice
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.sentences import MARKS


def with_new_voice(preset: Preset, words: Iterable[str], styles: Sequence[str]) -> Preset:
    """The voice comes last, and starts as a copy of the model that wrote the first of `styles`.

    New words and styles come last too, so the other models keep their ids and their weights.
    """
    config, known = preset.config, preset.vocabulary
    old = list(zip(config.voices, preset.voices, strict=True))
    source = next((model for voice, model in old if styles[0] in voice.styles), preset.model)
    added = {style: StyleWords() for style in styles if style not in config.styles}
    count = len(config.styles) + len(added)
    settings = {"feature_dim": source.feature_dim, **source.settings.model_dump()}
    settings["marks"] = len(MARKS)
    if clusters := settings.get("clusters"):
        settings["clusters"] = [*clusters, *[None] * (count - len(clusters))]
    vocabulary = known.extended([*config.taught_words, *words])
    model, given = type(source)(len(vocabulary), count, **settings), named_weights(source)
    for name, weight in named_weights(model).items():
        values = given[name].numpy()
        room = [(0, new - size) for new, size in zip(weight.shape, values.shape, strict=True)]
        # New rows start at the old rows' mean plus noise, and a new bias at the lowest one.
        start = np.pad(values, room, "minimum" if name.endswith("bias") else "mean")
        is_new = np.pad(np.zeros_like(values), room, constant_values=1)
        weight.assign(start + is_new * weight.numpy())

    new = Voice(
        styles=tuple(styles),
        model=settings,
        num_styles=count,
        words=vocabulary.tokens[len(known) :],
    )
    kept = [
        (voice.changed(styles=left), weights)
        for voice, weights in old
        if (left := [style for style in voice.styles if style not in styles])
    ]
    voices, models = zip(*kept, (new, model), strict=True)
    config = config.changed(
        styles=config.styles | added, added_styles=config.added_styles + len(added), voices=voices
    )
    return replace(preset, config=config, voices=models)
