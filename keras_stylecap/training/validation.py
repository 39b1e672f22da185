"""Captions photos from their cached features, through the pipeline that a `Captioner` uses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from keras_stylecap.core.errors import DataError
from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.cache_folder import DEFAULT_ROOT
from keras_stylecap.data.feature_cache import FeatureCache, read_entry
from keras_stylecap.data.record import Record
from keras_stylecap.data.region_cache import RegionInputs, detected_entries, read_regions
from keras_stylecap.evaluation.metrics.accuracy import Scorer
from keras_stylecap.evaluation.metrics.diversity import distinct_share
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.vision.feature_extractor import PhotoFeatures
from keras_stylecap.vision.image_encoder import ImageEncoder

MEMORY_GB = 1


class Validator:
    """`entries` has the cache's entry of each photo, which `photo_inputs` reads in batches."""

    def __init__(self, preset: Preset, entries: dict[Path, Path], inputs: PhotoInputs) -> None:
        self.preset = preset
        self.entries = entries
        self.photo_inputs = inputs
        self.pipeline = preset.pipeline(BanList.load())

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

    def features(self, photo: Path) -> PhotoFeatures:
        read = read_regions if self.preset.config.regions else read_entry
        return self.pipeline.extractor.from_stored(read(self.entries[photo]))

    def options(self, style: str, **changes: Any) -> SelectedOptions:
        """With `changes` to the style's search settings."""
        return SelectedOptions([self.preset.config.options_for(style, **changes)])

    def captions(self, photos: Sequence[Path], style: str, **changes: Any) -> list[str]:
        """The best caption of each photo, or an empty string."""
        options = self.options(style, **changes)
        return ["".join(self.texts(self.features(photo), options)) for photo in photos]

    def texts(self, photo: PhotoFeatures, options: SelectedOptions, n: int = 1) -> list[str]:
        [best] = self.pipeline.each_style(photo, options.choices, n, "0", None)
        return self.pipeline.texts(best)

    def distinct_draws(self, photos: Sequence[Path]) -> float:
        """The share of different captions in one round of draws. It shows a dead latent."""
        options = self.options(self.preset.config.default_style, overdraw=1, grounding="none")
        pools = (self.pipeline.candidates(self.features(photo), options) for photo in photos)
        return distinct_share([*map(self.pipeline.texts, pools)], options.choices[0].search.draws)

    def scores(
        self, records: Sequence[Record], scorers: Sequence[Scorer]
    ) -> dict[str, dict[str, float]]:
        """By metric and style, at the prior's mean and with no attribute forced."""
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        for style in dict.fromkeys(record.style for record in records):
            references = references_by_photo([r for r in records if r.style == style])
            captions = self.captions(list(references), style, diversity=0, grounding="none")
            for scorer in scorers:
                for name, score in scorer(captions, list(references.values())).items():
                    scores[name][style] = score.corpus
        return scores


def references_by_photo(records: Sequence[Record]) -> dict[Path, list[str]]:
    references = defaultdict(list)
    for record in records:
        references[record.photo].append(record.text)
    return dict(references)
