"""One fine-tuning, from checked captions to the new preset."""

import logging
import math
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.batches import CaptionBatches, Example
from keras_stylecap.data.concept_examples import ConceptExamples, as_caption
from keras_stylecap.data.record import Record
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.generation.search_settings import MAX_WORDS
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.markers import find_markers
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.training.callbacks import StopOnDivergence
from keras_stylecap.training.finetuning.distillation_model import DistillationModel
from keras_stylecap.training.finetuning.extend_preset import extend_preset
from keras_stylecap.training.validation import Validator
from keras_stylecap.vision.concept_table import Slots

logger = logging.getLogger(__name__)

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 500
MAX_REPLAY_PHOTOS = 500  # Photos that the old model captions.
BATCH_SIZE, LEARNING_RATE = 24, 5e-4
MIN_STEPS_PER_EPOCH, PATIENCE = 10, 3
GUIDANCE, MARKER_RATIO = 0.3, 10


class FineTuner:
    """Splits the photos, and trains on `records` an extended copy of `base`."""

    def __init__(self, base: Preset, records: Sequence[Record], seed: int) -> None:
        self.seed, self.old = seed, Validator.of(base, (record.photo for record in records))
        entries = self.old.entries
        records = [record for record in records if record.photo in entries]
        held_out = held_out_entries([(entries[r.photo], r.style) for r in records], seed)
        self.train = [record for record in records if entries[record.photo] not in held_out]
        self.held_out = [record for record in records if entries[record.photo] in held_out]
        self.styles = list(dict.fromkeys(record.style for record in records))
        if cut := sum(len(tokenize(record.text)) > MAX_WORDS for record in records):
            logger.warning("Captions that are cut at %d words: %d.", MAX_WORDS, cut)
        words = sorted({word for record in records for word in tokenize(record.text)})
        keras.utils.set_random_seed(seed)
        self.preset = extend_preset(base, words, self.styles)
        self.new_words = len(self.preset.vocabulary) - len(base.vocabulary)

    def fit(self, epochs: int) -> Preset:
        """The model of the epoch whose loss on the held-out photos was lowest."""
        kept = [style for style in self.old.preset.config.styles if style not in self.styles]
        generated = self._old_captions(kept)
        training, held_out = self._batches(self.train), self._batches(self.held_out)
        steps = max(training.steps_per_epoch, MIN_STEPS_PER_EPOCH)
        data = {"new": _stream(training, epochs * steps)}
        if kept:
            # Replay the user's captions under the old styles too. Otherwise an old style would
            # continue in the new style once a caption starts like one of them.
            borrowed = [r._replace(style=kept[i % len(kept)]) for i, r in enumerate(self.train)]
            replayed = self._batches([*generated, *borrowed[: len(generated) // 2]])
            data["replayed"] = _stream(replayed, epochs * steps)
        distillation = DistillationModel(
            self.preset.model, extend_preset(self.preset, (), ()).model
        )
        distillation.compile(
            keras.optimizers.Adam(LEARNING_RATE, global_clipnorm=10), jit_compile=False
        )
        distillation.fit(
            tf.data.Dataset.zip(data),
            validation_data=tf.data.Dataset.zip(
                {"new": _stream(held_out, held_out.steps_per_epoch)}
            ),
            epochs=epochs,
            steps_per_epoch=steps,
            shuffle=False,
            verbose=0,
            callbacks=[
                StopOnDivergence(),
                keras.callbacks.LambdaCallback(on_epoch_end=_print_epoch),
                keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True),
            ],
        )
        return self._with_style_settings([r for r in generated if r.style == NEUTRAL])

    def _old_captions(self, styles: Sequence[str]) -> list[Record]:
        """Each photo in the default style, and in one of the others."""
        photos = list(dict.fromkeys(record.photo for record in self.train))
        photos = photos[:: math.ceil(len(photos) / MAX_REPLAY_PHOTOS)]
        others = [style for style in styles if style != self.old.preset.config.default_style]
        records = []
        for style in styles:
            own = photos
            if style in others and len(photos) >= len(others):
                own = photos[others.index(style) :: len(others)]
            texts = self.old.captions(
                own, style, diversity=0, method="greedy", guidance=0, retrieve=False
            )
            records += [Record(x.name, x, text, style) for x, text in zip(own, texts, strict=True)]
        return records

    def _batches(self, records: Iterable[Record]) -> CaptionBatches:
        config, vocabulary = self.preset.config, self.preset.vocabulary
        entries, table = self.old.entries, self.preset.concept_table
        if table:
            # The user's captions are learned whole: they know what their photos show.
            example = ConceptExamples(table, vocabulary, MAX_WORDS, 0, self.seed)
            examples = [
                example(
                    entries[r.photo],
                    config.style_index(r.style),
                    as_caption(r.text),
                    self._slots(r.photo),
                    config.search.sure_chance,
                )
                for r in records
            ]
        else:
            examples = [
                Example(
                    entries[r.photo],
                    config.style_index(r.style),
                    vocabulary.encode(tokenize(r.text))[: MAX_WORDS + 2],
                )
                for r in records
            ]
        return CaptionBatches(examples, self.old.photo_inputs, BATCH_SIZE, {}, self.seed, table)

    def _slots(self, photo: Path) -> Slots:
        return Slots._make(map(np.asarray, self.old.features(photo).slots or ()))

    def _with_style_settings(self, old_neutral: Sequence[Record]) -> Preset:
        """A taught style takes its words and search settings from its captions alone."""
        config = self.preset.config
        neutral = [tokenize(r.text) for r in (*old_neutral, *self.train) if r.style == NEUTRAL]
        styles, searches = dict(config.styles), dict(config.style_search)
        for style in self.styles:
            own = [tokenize(record.text) for record in self.train if record.style == style]
            longest = min(int(np.percentile([len(words) for words in own], 95)), MAX_WORDS)
            searches[style] = {"max_words": max(longest, config.search.max_words)}
            searches[style] |= {
                "retrieve": False,
                "evidence_weight": 0,
                "collocation_weight": 0,
                "min_words": 0,
            }
            styles[style] = StyleWords()
            if style != NEUTRAL and neutral:
                searches[style]["guidance"] = GUIDANCE
                styles[style] = StyleWords(markers=_common_markers(own, neutral))
        # Replaying a few photos does not keep the new words out of the old styles, so ban them.
        known = {
            *self.old.pipeline.vocabulary.words,
            *(word for words in neutral for word in words),
        }
        foreign = tuple(word for word in self.preset.vocabulary.words if word not in known)
        for style in styles.keys() - self.styles:
            styles[style] = styles[style].without(foreign)
        config = config.changed(styles=styles, style_search=searches)
        # The confidence was calibrated for the old weights.
        return replace(self.preset, config=config.model_copy(update={"confidence_weights": None}))


def held_out_entries(captions: Sequence[tuple[Path, str]], seed: int) -> Collection[Path]:
    """From (cache entry, style), so that copies of a photo stay together. No style loses all."""
    entries_of: dict[str, set[Path]] = {}
    for entry, style in captions:
        entries_of.setdefault(style, set()).add(entry)
    entries = sorted({entry for entry, _ in captions})
    wanted, held_out = min(math.ceil(HELD_OUT_SHARE * len(entries)), MAX_HELD_OUT), set[Path]()
    for index in np.random.default_rng(seed).permutation(len(entries)):
        entry = entries[index]
        if len(held_out) < wanted and {entry} not in entries_of.values():
            held_out.add(entry)
            for own in entries_of.values():
                own.discard(entry)
    if not held_out:
        raise DataError("Too few photos: a style needs two different ones that can be read.")
    return held_out


def _common_markers(own: Sequence[list[str]], neutral: Sequence[list[str]]) -> tuple[str, ...]:
    """Decoding forces a marker into each caption, so use them only if most captions have one."""
    markers = find_markers(own, neutral, MARKER_RATIO)
    marked = sum(not set(words).isdisjoint(markers) for words in own)
    return markers if 2 * marked >= len(own) else ()


def _stream(batches: CaptionBatches, steps: int) -> tf.data.Dataset:
    dataset = batches.dataset(range(math.ceil(steps / batches.steps_per_epoch))).take(steps)
    # Keras weighs a batch's loss by the length of its first tensor, and `WEIGHT` is a scalar.
    return dataset.map(lambda batch: {name: x for name, x in batch.items() if name != WEIGHT})


def _print_epoch(epoch: int, logs: dict[str, float]) -> None:
    print(f"Epoch {epoch + 1}: held-out loss {logs['val_loss']:.2f}", file=sys.stderr)
