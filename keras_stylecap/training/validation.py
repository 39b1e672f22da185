"""Captions the validation photos with the model in training."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.feature_cache import DEFAULT_ROOT, FeatureCache
from keras_stylecap.data.record import Record
from keras_stylecap.data.region_cache import RegionInputs, detected_entries
from keras_stylecap.evaluation.metrics.accuracy import Scorer
from keras_stylecap.evaluation.metrics.diversity import distinct_share
from keras_stylecap.generation.selection import Words
from keras_stylecap.generation.writer import Writer, best_texts
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.tokens import detokenize
from keras_stylecap.vision.image_encoder import ImageEncoder

BATCH_SIZE = 25
MEMORY_GB = 1


class Validator:
    """Decodes cached features as a `Captioner` would, but in batches."""

    def __init__(self, preset: Preset, entries: dict[Path, Path], inputs: PhotoInputs) -> None:
        self.preset = preset
        self.entries = entries
        self.photo_inputs = inputs
        self.writer = Writer(preset, BanList.load())

    @classmethod
    def of(cls, preset: Preset, photos: Iterable[Path]) -> Self:
        """Fills the default cache. `entries` has each photo that could be read."""
        config, cache = preset.config, DEFAULT_ROOT.expanduser()
        config.check_reads_photos()
        if preset.finder:
            entries = detected_entries(preset.finder, photos, cache)
        else:
            assert config.encoder
            encoder = ImageEncoder(config.encoder, jit_compile=True)
            entries = FeatureCache(cache, encoder).fill(photos)
        if not entries:
            raise DataError("No photo can be read.")
        first = next(iter(entries.values()))
        if config.regions:
            return cls(preset, entries, RegionInputs(first, config.regions.count, MEMORY_GB))
        return cls(preset, entries, PhotoInputs(first, config.grid_size, MEMORY_GB))

    def captions(self, photos: Sequence[Path], style: str, **changes: Any) -> list[str]:
        """The best caption of each photo, with `changes` to the style's search settings."""
        pools = self.candidates(photos, style, 1, **changes)
        return [next(iter(best_texts(pool, 1, 0)), "") for pool in pools]

    def candidates(
        self, photos: Sequence[Path], style: str, n: int, **changes: Any
    ) -> list[list[tuple[Words, float]]]:
        """What each photo's `n` captions would be picked from."""
        config, pools = self.preset.config, []
        search = config.search_for(style).changed(**changes)
        # A batch draws until its last photo has enough, and draws fill a processor anyway.
        size = 2 if self.writer.decoder.is_random(search) else BATCH_SIZE
        for start in range(0, len(photos), size):
            # The last batch wraps round, so that one compiled shape serves all.
            batch = (photos[i % len(photos)] for i in range(start, start + size))
            inputs = self.photo_inputs(self.entries[photo] for photo in batch)
            rng = np.random.default_rng(start)
            pools += self.writer.candidates(inputs, config.style_index(style), search, n, rng)
        return pools[: len(photos)]

    def distinct_draws(self, photos: Sequence[Path]) -> float:
        """The share of different captions in one round of draws. It shows a dead latent."""
        style = self.preset.config.default_style
        pools = self.candidates(photos, style, 1, overdraw=1)
        drawn = [[detokenize(words) for words, _ in pool] for pool in pools]
        return distinct_share(drawn, self.preset.config.search_for(style).draws)

    def scores(
        self, records: Sequence[Record], scorers: Sequence[Scorer]
    ) -> dict[str, dict[str, float]]:
        """By metric, for each style that `records` has references for, at the prior's mean."""
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        for style in dict.fromkeys(record.style for record in records):
            references = references_by_photo([r for r in records if r.style == style])
            captions = self.captions(list(references), style, diversity=0)
            for scorer in scorers:
                for name, score in scorer(captions, list(references.values())).items():
                    scores[name][style] = score.corpus
        return scores


def references_by_photo(records: Sequence[Record]) -> dict[Path, list[str]]:
    references = defaultdict(list)
    for record in records:
        references[record.photo].append(record.text)
    return dict(references)
