"""Small captioners and constraints, for tests that need TensorFlow."""

from keras_stylecap import Captioner
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.phrases import parse_items

CONFIG = {
    "model": {},
    "encoder": {"resize": "center_crop"},
    "grid_size": 3,
    "styles": {"neutral": {}, "wry": {}, "glad": {}},
    "search": {"max_words": 7, "beam_width": 2},
}


def toy_preset(model, vocabulary, finder=None, /, **changes):
    config = PresetConfig.checked(CONFIG | {"model_class": type(model).__name__} | changes)
    return Preset(config, vocabulary, model, finder)


def toy_captioner(*arguments, **changes):
    return Captioner(toy_preset(*arguments, **changes), BanList.parse([]))


def constraints_of(include=None, avoid=None, at_least=None):
    return Constraints.of(
        [*parse_items(include, "include")], [*parse_items(avoid, "avoid")], at_least
    )
