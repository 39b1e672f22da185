"""Captions the validation photos with the model in training."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.record import Record
from keras_stylecap.metrics.accuracy import accuracy
from keras_stylecap.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.tokens import detokenize

BATCH_SIZE = 25


class Validator:
    """Decodes cached features as a `Captioner` would, but in batches."""

    def __init__(self, preset: Preset, entries: dict[Path, Path], inputs: PhotoInputs) -> None:
        self.preset = preset
        self.entries = entries
        self.photo_inputs = inputs
        self.decoder = preset.decoder(BanList.load())

    def captions(self, photos: Sequence[Path], style: str) -> list[str]:
        """The best caption of each photo."""
        config, texts = self.preset.config, []
        styles = np.full(BATCH_SIZE, config.style_index(style), "int32")
        for start in range(0, len(photos), BATCH_SIZE):
            # The last batch wraps round, so that one compiled shape serves all.
            batch = (photos[i % len(photos)] for i in range(start, start + BATCH_SIZE))
            inputs = self.photo_inputs(self.entries[photo] for photo in batch)
            found = self.decoder(
                inputs | {"style": styles},
                config.search_for(style),
                rng=np.random.default_rng(start),
            )
            texts += [detokenize(self.preset.vocabulary.decode(row[0])) for row in found.tokens]
        return texts[: len(photos)]

    def cider(self, records: Sequence[Record]) -> dict[str, float]:
        """The CIDEr of each style that `records` has references for."""
        scores = {}
        for style in dict.fromkeys(record.style for record in records):
            references = references_by_photo([r for r in records if r.style == style])
            captions = self.captions(list(references), style)
            scores[style] = accuracy(captions, list(references.values()))["cider"]
        return scores


def references_by_photo(records: Sequence[Record]) -> dict[Path, list[str]]:
    references = defaultdict(list)
    for record in records:
        references[record.photo].append(record.text)
    return dict(references)
