"""Offers the stored lines of a photo's sure concepts as candidates.

A small decoder cannot learn thousands of jokes, and one that it half remembers makes no sense.

C concepts, N lines, T places, V words.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import Candidates
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.constraint_table import follows_rules, is_kept
from keras_stylecap.generation.safety_rules import shown
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.generation.stored_lines import StoredLines
from keras_stylecap.generation.word_rules import WordRules
from keras_stylecap.graph_ops import count
from keras_stylecap.text.vocabulary import PAD, SUBJECT, Vocabulary
from keras_stylecap.vision.concept_matcher import ConceptMatcher
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_SURE = 0.15  # The best concept's lines count, and those of any other with this priority.
_ANIMAL_ODDS = 10  # A line about the dog, not about the grass that it runs on.
_BROADER_SHARE = 0.45  # "Dog" wins over "beagle" unless that has this share of the dogs' chance.
_SURE_OF_CHILD = 0.5  # Their lines may speak of one. A possible child gets only harmless ones.
_ANY_CHILD_PRIORITY = 0.3  # Below a sure setting, such as a swing.
_SCORE_RANGE = 0.1  # A line's score is within this of 0, and so above the decoder's.


class LineRetriever:
    """`styles` are the model's, in its order. The lines of the concept `SUBJECT` fit any photo."""

    def __init__(
        self,
        lines: StoredLines,
        matcher: ConceptMatcher,
        vocabulary: Vocabulary,
        styles: Sequence[str],
    ) -> None:
        self.matcher = matcher
        ids = np.array([PAD, *vocabulary.encode(lines.words[1:])[1:-1]], "int32")
        # A later list of concepts may have dropped a name.
        concept = np.take([matcher.index.get(name, -1) for name in lines.concepts], lines.concept)
        style = np.take([styles.index(x) if x in styles else -1 for x in lines.styles], lines.style)
        self._tokens, self._forms = (
            tf.constant(ids[lines.tokens]),
            tf.constant(lines.forms, tf.int32),
        )
        self._is_general = tf.constant(np.take(lines.concepts, lines.concept) == SUBJECT)
        concept = np.where(self._is_general, 0, concept)
        self._concept = tf.constant(np.maximum(concept, 0), tf.int32)
        self._style = tf.constant(np.where(concept < 0, -1, style), tf.int32)
        self._subject = vocabulary.encode([SUBJECT])[1]
        self._for_children = tf.constant(lines.for_children)
        of_couples = np.take([x.kind == "couple" for x in matcher.concepts], concept)
        is_joke = np.take(lines.styles, lines.style) == "humorous"
        self._is_harmless = tf.constant(is_joke & ~of_couples)
        self._is_animal = tf.constant([x.kind == "animal" for x in matcher.concepts], tf.float32)

    def __call__(
        self,
        photo: PhotoFeatures,
        options: SelectedOptions,
        rules: WordRules,
        banned: Tensor,
        table: ConstraintProcessor | None,
        key: Tensor,
    ) -> Candidates:
        """The lines that keep the same rules as the decoder's captions, in the style of `rules`.

        Args:
            banned: [V], for this photo.
            key: Seeds the order of a concept's lines, if the method is `sample`.
        """
        assert photo.scene
        scene, chances, found = photo.scene, photo.concepts, shown(photo.scene)
        chances *= 1 + _ANIMAL_ODDS * scene.animal * self._is_animal
        chances /= tf.reduce_sum(chances)
        priority = chances + _BROADER_SHARE * self.matcher.of_narrower(chances[None])[0]
        is_sure = (priority >= _SURE) | (priority == tf.reduce_max(priority))
        is_any_child = tf.range(len(self.matcher.concepts)) == self.matcher.index["child"]
        is_child = scene.child >= _SURE_OF_CHILD
        is_any_child &= is_child
        priority = tf.where(is_any_child, _ANY_CHILD_PRIORITY, priority)
        fits = tf.gather(is_sure | is_any_child, self._concept) | self._is_general
        fits &= self._style == options.style
        fits &= (self._for_children == is_child) & (is_child | ~found.child | self._is_harmless)
        fits &= ~found.solemn & (rules.strength[0] > 0.5)
        fits &= ~(self._is_general & (found.child | tf.gather(banned, self._subject)))
        lines = tf.reshape(tf.where(fits), [-1])

        tokens, forms = (tf.gather(x, lines) for x in (self._tokens, self._forms))
        fits = count(tokens != PAD, 1) <= options.setting(lambda s: s.max_words)
        if table is not None:
            banned |= table.avoided
            fits &= is_kept(table, tokens)
        fits &= follows_rules(rules, tokens) & ~tf.reduce_any(tf.gather(banned, tokens), 1)
        # Noise of the photo's own, so that a folder of dogs does not get one line throughout.
        key = tf.where(options.setting(lambda s: s.method == "sample"), key, photo.checksum)
        noise = tf.random.stateless_uniform(tf.shape(lines), [key, 0], alg="philox")
        spread = options.setting(lambda s: 0.3 if s.method == "sample" else 1e-3)
        priority = tf.gather(priority, tf.gather(self._concept, lines))
        priority = tf.where(tf.gather(self._is_general, lines), 0.0, priority) - spread * noise
        scores = _SCORE_RANGE * (tf.clip_by_value(priority, -1, 1) - 1) / 2
        margin = [[0, 0], [0, options.places]]
        tokens, forms = (tf.pad(x, margin)[:, : options.places] for x in (tokens, forms))
        return Candidates(tokens, tf.zeros_like(scores), scores, tf.ones_like(fits), forms).only(
            fits
        )
