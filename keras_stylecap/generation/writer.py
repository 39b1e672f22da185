"""From encoded photos to their best different captions. Captioning and validation share it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.generation.constraint_table import ConstraintTable, compile_constraints
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.decoder import Decoder, Draws
from keras_stylecap.generation.feasibility import fewest_words
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.selection import Words, select
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.tokens import detokenize

PATIENCE = 10  # Drawing stops at this many draws for each caption, if too few differ.
NO_CONSTRAINTS = Constraints()


class Writer:
    def __init__(self, preset: Preset, ban_list: BanList) -> None:
        self.preset = preset
        self.rules = preset.rules(ban_list)
        self.decoder = Decoder(preset.model, self.rules, neutral=preset.config.neutral)
        self.table = lru_cache(32)(self._table)

    def write(
        self,
        inputs: Mapping[str, np.ndarray],
        style: int,
        search: SearchSettings,
        n: int,
        rng: Draws,
        constraints: Constraints = NO_CONSTRAINTS,
    ) -> list[dict[str, float]]:
        """For each photo, up to `n` different texts and their scores, best first."""
        pools = self.candidates(inputs, style, search, n, rng, constraints)
        return [best_texts(pool, n, search.overlap_penalty) for pool in pools]

    def candidates(
        self,
        inputs: Mapping[str, np.ndarray],
        style: int,
        search: SearchSettings,
        n: int,
        rng: Draws,
        constraints: Constraints = NO_CONSTRAINTS,
    ) -> list[list[tuple[Words, float]]]:
        """Each photo's captions in the order drawn. Unfinished ones count only if none ended."""
        photos = range(len(inputs["regions"]))
        inputs = {**inputs, "style": np.full(len(photos), style, "int32")}
        table = self.table(constraints, style, search) if constraints else None
        ended: list[list[tuple[Words, float]]] = [[] for _ in photos]
        unfinished: list[list[tuple[Words, float]]] = [[] for _ in photos]
        drawn = 0

        def is_enough(photo: int, drawn: int) -> bool:
            return drawn >= search.overdraw * n and len(dict(ended[photo])) >= n

        while True:
            found = self.decoder(inputs, search, n, rng, table)
            at_once = found.scores.shape[1]
            for photo, place in np.ndindex(found.scores.shape):
                words = tuple(self.preset.vocabulary.decode(found.tokens[photo, place]))
                # The first round is paid for, so all of it counts.
                if words and not (drawn and is_enough(photo, drawn + place)):
                    pool = ended if found.ended[photo, place] else unfinished
                    if constraints.kept_by(words):
                        pool[photo].append((words, float(found.scores[photo, place])))
            drawn += at_once
            is_done = drawn >= PATIENCE * n or all(is_enough(photo, drawn) for photo in photos)
            if is_done or not self.decoder.is_random(search):
                break
        return [whole or cut for whole, cut in zip(ended, unfinished, strict=True)]

    def _table(
        self, constraints: Constraints, style: int, search: SearchSettings
    ) -> ConstraintTable:
        """Refuses constraints that no caption in this style can keep."""
        vocabulary, needs_marker = self.preset.vocabulary, search.strength == 1
        blocked = [
            phrase
            for phrase in constraints.wanted
            if not self.rules.allow(style, vocabulary.encode(phrase)[1:-1])
        ]
        # Left in, a blocked choice would look like a short way to meet the constraints.
        open_choices = tuple(choices.difference(blocked) for choices in constraints.include)
        table = compile_constraints(replace(constraints, include=open_choices), vocabulary)
        length = fewest_words(self.rules, table, style, needs_marker)
        name = list(self.preset.config.styles)[style]
        if length is None:
            named = " or ".join(repr(detokenize(phrase)) for phrase in blocked)
            subject = f"have {named}" if blocked else "keep all these constraints"
            raise UsageError(
                f"No {name} caption can {subject}, because of the ban list, the style's own words "
                "or grammar."
            )
        if length > search.max_words:
            raise UsageError(
                f"A {name} caption needs {length} words to keep these constraints, and max_words "
                f"is {search.max_words}."
            )
        return table


def best_texts(pool: list[tuple[Words, float]], n: int, overlap_penalty: float) -> dict[str, float]:
    return {detokenize(w): score for w, score in select(dict(pool), n, overlap_penalty).items()}
