"""Teaches styles from captions that have photos."""

import math
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import keras
import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.batches import CaptionBatches, Example
from keras_stylecap.data.concept_examples import ConceptExamples, as_caption
from keras_stylecap.data.record import Record
from keras_stylecap.generation.search_settings import MAX_WORDS
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.sentences import MARKS
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.training.finetuning.new_voice import with_new_voice
from keras_stylecap.training.finetuning.voice_training import (
    BATCH_SIZE,
    fit_voice,
    with_style_settings,
)
from keras_stylecap.training.validation import Validator
from keras_stylecap.vision.concept_table import Slots

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 500
LEARNING_RATE = 5e-4


class FineTuner:
    """Splits the photos, and trains on `records` a new voice of `base`."""

    def __init__(self, base: Preset, records: Sequence[Record], seed: int) -> None:
        self.seed, self.old = seed, Validator.of(base, (record.photo for record in records))
        entries = self.old.entries
        records = [record for record in records if record.photo in entries]
        held_out = held_out_entries([(entries[r.photo], r.style) for r in records], seed)
        self.train = [record for record in records if entries[record.photo] not in held_out]
        self.held_out = [record for record in records if entries[record.photo] in held_out]
        self.styles = list(dict.fromkeys(record.style for record in records))
        words = sorted({word for record in records for word in tokenize(record.text)})
        keras.utils.set_random_seed(seed)
        self.preset = with_new_voice(base, words, self.styles)

    def fit(self, epochs: int) -> Preset:
        training, held_out = self._batches(self.train), self._batches(self.held_out)
        fit_voice(self.preset, training, held_out, epochs, LEARNING_RATE)
        captions = {x: [tokenize(r.text) for r in self.train if r.style == x] for x in self.styles}
        return with_style_settings(self.preset, captions)

    def _batches(self, records: Iterable[Record]) -> CaptionBatches:
        config, entries, table = self.preset.config, self.old.entries, self.preset.concept_table
        vocabulary = self.preset.vocabulary.extended(config.taught_words)
        if table:
            # The user's captions are learned whole: they know what their photos show.
            example = ConceptExamples(table, vocabulary, MAX_WORDS, 0, self.seed)
            examples = [
                example(
                    entries[r.photo],
                    config.style_index(r.style),
                    as_caption(r.text, len(MARKS)),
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
