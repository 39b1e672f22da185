"""From one photo's regions to captions that say what the detector saw."""

import math
from collections.abc import Sequence
from contextlib import suppress

from keras_stylecap.core.errors import UsageError
from keras_stylecap.generation.attribute_constraints import AttributeConstraints, Sighting
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.decoder import Draws
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.selection import Words, select
from keras_stylecap.generation.writer import NO_CONSTRAINTS, Writer, best_texts
from keras_stylecap.vision.regions import Regions

# A model labels more consistently than people do, so its words come out surer than they are.
MODEL_LABELLED_TRUST = 0.4


class GroundedWriter:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.preset = writer, writer.preset

    def write(
        self,
        regions: Regions,
        style: int,
        search: SearchSettings,
        n: int,
        rng: Draws,
        given: Constraints = NO_CONSTRAINTS,
    ) -> dict[str, float]:
        """Up to `n` different texts and their scores, best first.

        Where no attribute was seen or can be said, they keep only the caller's constraints.
        """
        assert self.preset.config.regions
        count = self.preset.config.regions.count
        inputs = {name: value[None] for name, value in regions.model_inputs(count).items()}
        options = self._options(regions, style, search, n, given)
        picked: dict[Words, float] = {}
        spare: dict[Words, float] = {}

        def pick(pool: dict[Words, float], wanted: int) -> None:
            new = {words: score for words, score in pool.items() if words not in picked}
            picked.update({w: new[w] for w in select(new, wanted, search.overlap_penalty)})

        for turn, constraints in enumerate(options):
            share = math.ceil((n - turn) / len(options))
            [pool] = self.writer.candidates(inputs, style, search, share, rng, constraints)
            spare.update(pool)
            pick(dict(pool), share)
        pick(spare, n - len(picked))
        if len(picked) < n:
            [pool] = self.writer.candidates(inputs, style, search, n, rng, given)
            pick(dict(pool), n - len(picked))
        return best_texts(list(picked.items()), n, search.overlap_penalty)

    def _options(
        self, regions: Regions, style: int, search: SearchSettings, n: int, given: Constraints
    ) -> Sequence[Constraints]:
        """At most `n` that some caption can keep. Only a beam search fits words in well."""
        if self.preset.finder is None or search.method != "beam":
            return []
        detector = self.preset.finder.config
        trust = dict.fromkeys(detector.model_labelled, MODEL_LABELLED_TRUST)
        sightings = [
            Sighting(
                region.label,
                {
                    name: probability * trust.get(name, 1) * region.score * region.area**0.5
                    for name, probability in region.attributes.items()
                },
            )
            for region in regions.prominent(detector.model.score_threshold)
        ]
        source = AttributeConstraints(detector.table, self.preset.vocabulary)
        options: list[Constraints] = []
        for constraints in source.options(sightings, search.grounding, n, given):
            with suppress(UsageError):  # Banned, or too long for `max_words`.
                self.writer.table(constraints, style, search)
                options.append(constraints)
        return options
