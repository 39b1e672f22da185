"""What a captioner is told of a photo: its best concepts and its sure details, as slots.

A slot is a row of the table, and a chance. The rows are the concepts, then the groups of details,
then names of unknown words, with which training stands in for a name that has no text vector.

B photos, K slots, E rows, C concepts, G groups of details, L words of a name, U words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.concept_reader import FEATURE_DIM
from keras_stylecap.text.claims import NO_NOUN
from keras_stylecap.text.concepts import KINDS, MAX_NAME_WORDS, NUMBERS, Name
from keras_stylecap.text.english import article_for
from keras_stylecap.text.sentences import word_forms
from keras_stylecap.text.vocabulary import PAD, SPECIAL_TOKENS, UNKNOWN, Vocabulary
from keras_stylecap.vision.concept_matcher import ConceptMatcher
from keras_stylecap.vision.detail_probe import DetailProbe

CONCEPT_SLOTS, DETAIL_SLOTS = 12, 12
LEAST_CONCEPT_CHANCE, LEAST_DETAIL_CHANCE = 0.002, 0.2  # Below it, a slot stays empty.
# Concepts compete for one photo, so a tenth of it is as good as a detail's chance of a half.
_CONCEPT_AS_EVIDENCE = 5.0
_FLAGS = (*KINDS, *NUMBERS, "an", "concept", "detail", "modifier", "phrase")


class Slots(NamedTuple):
    rows: Tensor  # [B, K]
    chances: Tensor  # [B, K], 0 for an empty slot


class ConceptTable:
    """`vocabulary` is the model's words, the `taught` ones, and those that can only be copied."""

    def __init__(
        self,
        matcher: ConceptMatcher,
        probe: DetailProbe,
        known: Vocabulary,
        taught: Sequence[str] = (),
    ) -> None:
        self.matcher, self.probe, concepts = matcher, probe, matcher.concepts
        self.names: list[tuple[Name, Name]] = [concept.forms for concept in concepts]
        flags = [{x.kind, x.number, article_for(x.name.lower()), "concept"} for x in concepts]
        for group in probe.groups:
            first, second, *_ = (*(tuple(x.removesuffix(f" {NO_NOUN}").split()) for x in group), ())
            self.names.append((first, second))
            role = (
                "phrase" if " " in group[0] else "modifier" if group[0] in probe.modifiers else ""
            )
            flags.append({article_for(group[0]), "detail", role})
        self.first_unknown = len(self.names)
        for length in range(1, 1 + MAX_NAME_WORDS):
            for article in ("a", "an"):
                self.names.append(((SPECIAL_TOKENS[UNKNOWN],) * length, ()))
                flags.append({article, "count"})

        named = (word for forms in self.names[: self.first_unknown] for x in forms for word in x)
        self.own_words = len(known)
        self.vocabulary = known.extended([*taught, *named])
        ids = [self.vocabulary.encode(form)[1:-1] for forms in self.names for form in forms]
        self.words = tf.reshape(_padded(ids), [-1, 2, MAX_NAME_WORDS])  # [E, 2, L]
        cases = [word_forms(x.name) if not x.name.islower() else [] for x in concepts]
        self.cases = tf.constant(_padded(cases + [[]] * (len(self.names) - len(cases))))  # [E, L]
        self._flags = tf.constant(
            np.array([[f in own for f in _FLAGS] for own in flags], "float32")
        )
        # Text vectors have a large part in common. What is left has entries of about 1.
        vectors = matcher.vectors.concepts
        self._mean = vectors.mean(axis=0)
        self._spread = (vectors - self._mean).std()

        # An index into a photo's detail chances, followed by a 0 and a 1.
        source = dict.fromkeys(probe.unprobed, len(probe.groups))
        source |= probe.columns
        self._source = tf.constant([source.get(x, len(probe.groups) + 1) for x in known.tokens])

    def unknown_row(self, length: int, article: str) -> int:
        return self.first_unknown + 2 * (length - 1) + (article == "an")

    def select(self, concept_chances: Tensor, detail_chances: Tensor) -> Slots:
        """From the matcher's [B, C] and the probe's [B, G]."""
        totals = self.matcher.with_narrower(concept_chances)
        concepts = _best(totals, CONCEPT_SLOTS, LEAST_CONCEPT_CHANCE)
        details = _best(detail_chances, DETAIL_SLOTS, LEAST_DETAIL_CHANCE)
        details = details._replace(rows=details.rows + len(self.matcher.concepts))
        return Slots(*(tf.concat(pair, 1) for pair in zip(concepts, details, strict=True)))

    def model_inputs(self, slots: Slots) -> dict[str, Tensor]:
        chance = slots.chances[..., None]
        numbers = [2 * chance, tf.sqrt(chance), tf.math.log(chance + LEAST_CONCEPT_CHANCE) / 3]
        features = tf.concat([tf.gather(self._flags, slots.rows), *numbers], -1)
        is_concept = slots.rows < len(self.matcher.concepts)
        vectors = tf.gather(self.matcher.tensors.concepts, tf.where(is_concept, slots.rows, 0))
        return {
            "concept_vectors": tf.where(
                is_concept[..., None], (vectors - self._mean) / self._spread, 0
            ),
            "concept_features": tf.ensure_shape(features, [None, None, FEATURE_DIM]),
            "concept_words": self.words_of(slots),
        }

    def words_of(self, slots: Slots) -> Tensor:
        """[..., K, 2, L]: each slot's name and its other form, and padding for an empty slot."""
        return tf.where(slots.chances[..., None, None] > 0, tf.gather(self.words, slots.rows), PAD)

    def probed_chances(self, detail_chances: Tensor, width: int) -> Tensor:
        """[width], from one photo's [G]. A word that claims nothing has 1, a copy-only one 0."""
        probed = tf.gather(tf.concat([detail_chances, [0.0, 1.0]], 0), self._source)
        return tf.pad(probed, [[0, width - len(self._source)]])

    def named_chances(self, slots: Slots, width: int) -> Tensor:
        """[width]: how far one photo's concepts vouch for the words of their names."""
        words = self.words_of(slots)[:CONCEPT_SLOTS]
        support = tf.minimum(_CONCEPT_AS_EVIDENCE * slots.chances[:CONCEPT_SLOTS, None, None], 1)
        return tf.nn.relu(
            tf.math.unsorted_segment_max(support + tf.zeros(words.shape), words, width)
        )


def _best(chances: Tensor, count: int, least: float) -> Slots:
    # Padded, since a small data set may have fewer groups than slots.
    values, rows = tf.math.top_k(tf.pad(chances, [[0, 0], [0, count]]), count)
    return Slots(
        tf.where(values >= least, rows, 0), tf.where(values >= least, tf.minimum(values, 1), 0)
    )


def _padded(rows: list[list[int]]) -> np.ndarray:
    return np.array([row + [PAD] * (MAX_NAME_WORDS - len(row)) for row in rows], "int32")
