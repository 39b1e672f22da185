"""From a photo's concepts and details to the costs of what a caption could claim.

M modifiers, C nouns of phrases, G groups of details, V words.
"""

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.evidence_costs import EvidenceCosts
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.text.claims import NO_NOUN, PADDING, POSTURES, word_class
from keras_stylecap.text.english import FUNCTION_WORDS
from keras_stylecap.text.vocabulary import PAD, SPECIAL_TOKENS, Vocabulary
from keras_stylecap.vision.concept_table import ConceptTable, Slots

_LEAST_CHANCE = 0.002  # So that a claim with no evidence is dear, and not impossible.


class Evidence:
    def __init__(self, table: ConceptTable, vocabulary: Vocabulary) -> None:
        self.table, self.width, probe = table, len(vocabulary), table.probe
        phrases = {tuple(x.split()): i for x, i in probe.columns.items() if " " in x}
        rows = {word: 1 + index for index, word in enumerate(probe.modifiers)}
        # Column 0 is for every noun that no phrase has.
        columns = {
            x: 1 + i for i, x in enumerate(sorted({NO_NOUN, *(noun for _, noun in phrases)}))
        }
        source = np.full((1 + len(rows), 1 + len(columns)), len(probe.groups), "int32")
        source[0] += 1
        for (modifier, noun), group in phrases.items():
            source[rows[modifier], columns[noun]] = group
        self._source = tf.constant(source)  # Into the details' chances, followed by a 0 and a 1.
        self._modifiers = tf.constant([PAD, *vocabulary.encode(probe.modifiers)[1:-1]])
        columns |= dict.fromkeys([*FUNCTION_WORDS, *SPECIAL_TOKENS], columns[NO_NOUN])
        self._tables = (
            tf.constant([rows.get(word, 0) for word in vocabulary.tokens]),
            tf.constant([columns.get(word, 0) for word in vocabulary.tokens]),
            tf.constant([word_class(word) for word in vocabulary.tokens]),
        )
        self._masks = [tf.constant(vocabulary.mask(words)) for words in (POSTURES, PADDING)]

    def costs(
        self, slots: Slots, details: Tensor, options: SelectedOptions, wanted: Tensor
    ) -> EvidenceCosts:
        """For one photo. The caller's `wanted` words [V] need no evidence."""
        named = tf.where(wanted, 1.0, self.table.named_chances(slots, self.width))
        words = tf.maximum(self.table.probed_chances(details, self.width), named)
        phrases = tf.gather(tf.concat([details, [0.0, 1.0]], 0), self._source)
        phrases = tf.maximum(phrases, tf.gather(named, self._modifiers)[:, None])

        def cost(chances: Tensor) -> Tensor:
            doubt = tf.math.log(options.number("sure_chance") / tf.maximum(chances, _LEAST_CHANCE))
            return options.number("evidence_weight") * tf.nn.relu(doubt)[None]

        # These two mend what the costs do to a sentence, and so go when those go.
        masks = (mask & (options.number("evidence_weight") > 0) for mask in self._masks)
        return EvidenceCosts(cost(words), cost(phrases), *self._tables, *masks)
