"""Trains a preset's last voice, and gives its styles their words and search settings."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.data.batches import CaptionBatches
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.generation.search_settings import MAX_WORDS
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.training.callbacks import StopOnDivergence

BATCH_SIZE, MIN_STEPS_PER_EPOCH, PATIENCE = 24, 10, 3
# What was set for the preset's own captions, and would work against a user's.
_PLAIN_SEARCH = {
    "retrieve": False,
    "evidence_weight": 0,
    "collocation_weight": 0,
    "min_words": 0,
    "guidance": 0,
    "grounding": "none",
    "attribute_penalty": 0,
}


def fit_voice(
    preset: Preset,
    training: CaptionBatches,
    held_out: CaptionBatches | None,
    epochs: int,
    learning_rate: Any,
) -> None:
    """With `held_out`, it keeps the weights of the epoch whose loss on that was lowest."""
    model, steps = preset.voices[-1], max(training.steps_per_epoch, MIN_STEPS_PER_EPOCH)
    callbacks = [StopOnDivergence(), keras.callbacks.LambdaCallback(on_epoch_end=_print_epoch)]
    validation = None
    if held_out:
        callbacks.append(
            keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True)
        )
        # At the prior's mean, which is also where captions are ranked.
        validation = _stream(held_out, held_out.steps_per_epoch).map(
            lambda batch: batch | {"informed": tf.zeros_like(batch["style"], tf.bool)}
        )
    model.compile(keras.optimizers.Adam(learning_rate, global_clipnorm=10), jit_compile=False)
    model.fit(
        _stream(training, epochs * steps),
        validation_data=validation,
        epochs=epochs,
        steps_per_epoch=steps,
        shuffle=False,
        verbose=0,
        callbacks=callbacks,
    )


def with_style_settings(
    preset: Preset, captions: Mapping[str, Sequence[Sequence[str]]], **search: Any
) -> Preset:
    """A taught style takes its settings from its `captions` alone, and from `search`."""
    config = preset.config
    styles, searches = dict(config.styles), dict(config.style_search)
    for style, own in captions.items():
        longest = min(int(np.percentile([len(words) for words in own], 95)), MAX_WORDS)
        longest = max(longest, config.search.max_words)
        searches[style] = _PLAIN_SEARCH | {"max_words": longest} | search
        styles[style] = StyleWords()
    return replace(preset, config=config.changed(styles=styles, style_search=searches))


def _stream(batches: CaptionBatches, steps: int) -> tf.data.Dataset:
    dataset = batches.dataset(range(math.ceil(steps / batches.steps_per_epoch))).take(steps)
    # Keras weighs a batch's loss by the length of its first tensor, and `WEIGHT` is a scalar.
    return dataset.map(lambda batch: {name: x for name, x in batch.items() if name != WEIGHT})


def _print_epoch(epoch: int, logs: dict[str, float]) -> None:
    name, key = ("held-out loss", "val_loss") if "val_loss" in logs else ("loss", "loss")
    print(f"Epoch {epoch + 1}: {name} {logs[key]:.2f}", file=sys.stderr)
