"""Slots for a caption that has no photo, drawn to look like those of a photo that it describes."""

from collections.abc import Iterator, Sequence

import numpy as np

from keras_stylecap.data.concept_examples import find_names, slots_of_each
from keras_stylecap.text.claims import claims
from keras_stylecap.vision.concept_table import CONCEPT_SLOTS, ConceptTable, Slots

_AT_ONCE = 1000


def text_slots(
    table: ConceptTable, captions: Sequence[Sequence[str]], seed: int
) -> Iterator[tuple[Slots, float]]:
    """The first concept named is the likeliest, and its neighbours are the wrong guesses.

    With each comes the least chance of its details.
    """
    rng, vectors = np.random.default_rng(seed), table.matcher.vectors.concepts
    concepts = {form: i for i, forms in enumerate(table.names[: len(vectors)]) for form in forms}
    groups, modifiers = table.probe.columns, set(table.probe.modifiers)
    neighbours = np.argpartition(-vectors @ vectors.T, CONCEPT_SLOTS)[:, :CONCEPT_SLOTS]
    for start in range(0, len(captions), _AT_ONCE):
        batch = captions[start : start + _AT_ONCE]
        chances = np.zeros((len(batch), len(vectors)), "float32")
        details = np.zeros((len(batch), len(table.probe.groups)), "float32")
        least = []
        for row, words in enumerate(batch):
            named = [index for *_, index in find_names(words, concepts)]
            if named:
                chances[row, neighbours[named[0]]] = 0.15 * rng.random(CONCEPT_SLOTS) ** 4
                chances[row, named] = 0.2 * rng.random(len(named)) ** 2 + 0.005
                chances[row, named[0]] = rng.uniform(0.15, 0.9)
            own = claims(words, modifiers)
            said = [groups[claim] for claim in own if claim in groups]
            # A photo has sure details that its caption leaves out, such as the last caption's.
            unsaid = [groups[x] for x in claims(batch[row - 1], modifiers) if x in groups]
            details[row, unsaid] = rng.uniform(0.25, 0.6, len(unsaid))
            details[row, said] = rng.uniform(0.25, 0.95, len(said))
            has_unprobed = any(" " in claim and claim not in groups for claim in own)
            least.append(0.0 if has_unprobed else float(details[row, said].min(initial=1)))
        yield from zip(slots_of_each(table, chances, details), least, strict=True)
