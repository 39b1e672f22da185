"""Builds the search for one photo in one style: its logits processors and the model's inputs.

V words.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.attribute_phrases import AttributePhrases
from keras_stylecap.generation.candidate_search import CandidateSearch, voice_for
from keras_stylecap.generation.collocations import Collocations
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraint_table import follows_rules, words_to_go
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.evidence import Evidence
from keras_stylecap.generation.length_limit import LengthLimit
from keras_stylecap.generation.logits_processor import IMPOSSIBLE, LogitsProcessor
from keras_stylecap.generation.pruning import NEVER
from keras_stylecap.generation.repetition_penalty import RepetitionPenalty
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.subject_naming import Subject
from keras_stylecap.generation.word_costs import WordCosts
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.text import english
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, SUBJECT, Vocabulary
from keras_stylecap.vision.concept_table import ConceptTable
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_TOLD_CHANCE = 0.8
_OF_PHOTO = ("regions", "pooled", "region_mask", "region_attributes")


class Limits(NamedTuple):
    """What the style, the photo and the caller leave a caption free to say."""

    rules: WordRules
    table: ConstraintProcessor | None
    banned: Tensor  # [V], for this photo
    wanted: Tensor  # [V], the words to include
    length: LengthLimit | None = None
    subject: Subject | None = None


class PhotoSearch(NamedTuple):
    search: CandidateSearch
    doubtful: Tensor  # [V], the words that the photo does not confirm


class SearchBuilder:
    """`own_words` has, for each of the decoder's voices, those that need no evidence."""

    def __init__(
        self,
        decoder: Decoder,
        vocabulary: Vocabulary,
        table: ConceptTable | None,
        collocations: Collocations | None,
        attributes: AttributePhrases | None,
        own_words: Sequence[Collection[str]],
    ) -> None:
        self.decoder, self.table, self.attributes = decoder, table, attributes
        self._repetition: RepetitionPenalty = as_tensors(RepetitionPenalty.of(vocabulary))
        self._can_end = tf.constant(~vocabulary.mask({*SPECIAL_TOKENS, *english.DANGLING}))
        self._evidence = Evidence(table, vocabulary) if table else None
        self._collocations = as_tensors(collocations and collocations.costs(vocabulary))
        self._own_words = tf.constant(np.stack([vocabulary.mask({*x}) for x in ((), *own_words)]))
        self._is_subject = tf.constant(vocabulary.mask({SUBJECT}))

    def __call__(
        self, photo: PhotoFeatures, options: SelectedOptions, limits: Limits, key: Tensor, n: int
    ) -> PhotoSearch:
        banned, doubtful = limits.banned | self._is_subject, tf.constant(False)
        own_words = self.own_words(options)
        costs = tf.where(banned, -IMPOSSIBLE, self._word_costs(photo, options, limits, own_words))
        min_words = options.number("min_words") if limits.length is None else tf.zeros(())
        processors: list[LogitsProcessor] = [
            limits.rules,
            self._repetition._replace(cost=options.number("repetition_penalty")[None]),
            WordCosts(costs[None], min_words[None]),
        ]
        inputs = photo.inputs
        if limits.length:
            processors.append(limits.length)
        if self._collocations:
            weight = options.number("collocation_weight")[None]
            processors.append(self._collocations._replace(weight=weight))
        if self._evidence and photo.slots:
            free = limits.wanted | own_words
            evidence = self._evidence.costs(photo.slots, photo.details, options, free)
            processors.append(evidence)
            doubtful, inputs = evidence.words[0] > 0, self._inputs(photo, options, limits, banned)
        search = CandidateSearch(self.decoder, inputs, processors, self._can_end, options, key, n)
        return PhotoSearch(search, doubtful)

    def own_words(self, options: SelectedOptions) -> Tensor:
        """[V], of the voice that writes."""
        return tf.gather(self._own_words, voice_for(self.decoder, options))

    def _word_costs(
        self, photo: PhotoFeatures, options: SelectedOptions, limits: Limits, own_words: Tensor
    ) -> Tensor:
        costs = tf.zeros(own_words.shape)
        if any(choice.search.word_noise for choice in options.choices):
            noise = tf.random.stateless_uniform(costs.shape, [photo.checksum, 1], alg="philox")
            costs += tf.where(own_words, options.number("word_noise") * (noise - 0.5), 0)
        if self.attributes and photo.detections:
            undetected = self.attributes.undetected(photo.detections) & ~limits.wanted
            costs += tf.where(undetected, options.number("attribute_penalty"), 0)
        return costs

    def _inputs(
        self, photo: PhotoFeatures, options: SelectedOptions, limits: Limits, banned: Tensor
    ) -> dict[str, Tensor]:
        inputs = dict(photo.inputs)
        if not all(choice.search.sees_photo for choice in options.choices):
            sees = options.setting(lambda s: float(s.sees_photo))
            inputs |= {name: sees * inputs[name] for name in _OF_PHOTO if name in inputs}
            if limits.subject:
                is_told = (sees == 0) & (limits.subject.name != "")
                told = self._showing_only(limits.subject, photo)
                inputs |= {key: tf.where(is_told, x[0], inputs[key]) for key, x in told.items()}
        return inputs | {
            "certainty": options.number("sure_chance"),
            "can_copy": _can_copy(inputs["concept_words"], limits.rules, banned, limits.table),
        }

    def _showing_only(self, subject: Subject, photo: PhotoFeatures) -> dict[str, Tensor]:
        """A model of a few sentences has one place for a noun, and fills it with the likeliest."""
        assert self.table
        table, concept, is_plural = self.table, subject.best // 2, subject.best % 2
        concepts = tf.one_hot([concept], len(table.matcher.concepts), _TOLD_CHANCE)
        is_count = tf.range(len(table.probe.groups)) == table.probe.columns.get("two", -1)
        details = tf.where(is_count, _TOLD_CHANCE * tf.cast(is_plural, tf.float32), photo.details)
        return table.model_inputs(table.select(concepts, details[None]))


def _can_copy(
    names: Tensor, rules: WordRules, banned: Tensor, table: ConstraintProcessor | None
) -> Tensor:
    """Of `names` [..., L]. A search that began a forbidden one would leave half of it standing."""
    rows = tf.reshape(names, [-1, names.shape[-1]])
    is_open = ~banned if table is None else ~banned & ~table.avoided
    can_copy = follows_rules(rules, rows) & tf.reduce_all(tf.gather(is_open, rows), 1)
    if table is not None:
        can_copy &= words_to_go(table, rows) < NEVER
    return tf.reshape(can_copy, names.shape[:-1])
