"""Small models and inputs that several test files share."""

import keras
import numpy as np

from keras_stylecap import SentiAttend
from keras_stylecap.decoding.word_rules import compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import END, PAD, START

SMALL = {"hidden_dim": 8, "word_dim": 6, "style_dim": 4, "attention_dim": 5}
OURS = {"region_dim": 7, "output": "tied", "attend_with_word": True, "use_pooled": True}
AUTHORS = {"output": "deep", "gate_context": True, "variant": "no_l2"}


def toy_model(vocabulary_size=12, seed=0, **settings):
    """Every weight is random and large, so that no term can hide behind a zero."""
    keras.utils.set_random_seed(seed)
    model = SentiAttend(vocabulary_size, 3, 9, **(SMALL | settings))
    rng = np.random.default_rng(seed)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.6, weight.shape))
    return model


def toy_inputs(photos=2, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "regions": rng.normal(size=(photos, 4, 9)).astype("float32"),
        "pooled": rng.normal(size=(photos, 9)).astype("float32"),
        "style": (np.arange(photos, dtype="int32") + 1) % 3,
    }


def toy_batch():
    tokens = [[START, 5, 9, 4, END], [START, 7, END, PAD, PAD]]
    return toy_inputs() | {"tokens": np.array(tokens, "int32")}


def plain_rules(vocabulary, banned=()):
    return compile_rules(vocabulary, BanList.parse(banned), [StyleWords()] * 3)


def log_softmax(x):
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))
