"""What may be said depends on what the photo shows.

A word list cannot stop a paraphrase, so where a joke or romance would do harm, the model is not
asked for one at all.

V words.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import tensorflow as tf
import yaml

from keras_stylecap.core.files import read_text
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.text.styles import LITERAL_STYLES, NEUTRAL
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.concept_matcher import Scene

WORDS_FILE = Path(__file__).parents[1] / "text" / "safety.yaml"
# The chance from which each is taken to be there: low where missing one would do harm.
THRESHOLDS = Scene(person=0.2, child=0.05, couple=0.6, animal=0.3, solemn=0.15)
_NOT_FOR_CHILDREN = ("romantic", "humorous")


def shown(scene: Scene) -> Scene:
    found = Scene(*(chance >= least for chance, least in zip(scene, THRESHOLDS, strict=True)))
    return found._replace(person=found.person | found.child)


class SafetyRules:
    """`styles` are the model's, in its order."""

    def __init__(self, vocabulary: Vocabulary, styles: Sequence[str]) -> None:
        self.styles = list(styles)
        self._lists = {k: set(x.split()) for k, x in yaml.safe_load(read_text(WORDS_FILE)).items()}
        self._words = {
            name: tf.constant(vocabulary.mask(words, in_hyphenated=True))
            for name, words in self._lists.items()
        }

    def options(self, asked: SelectedOptions, scene: Scene) -> SelectedOptions:
        """A solemn photo is written in neutral, and a child's romance or joke in positive."""
        gentle = [
            self._first("positive", NEUTRAL, name) if name in _NOT_FOR_CHILDREN else index
            for index, name in enumerate(self.styles)
        ]
        plain = [self._first(NEUTRAL, name) for name in self.styles]
        found = shown(scene)
        style = tf.where(found.child, tf.gather(gentle, asked.style), asked.style)
        return replace(asked, safe_style=tf.where(found.solemn, tf.gather(plain, style), style))

    def banned(self, style: Tensor, scene: Scene, wanted: Tensor) -> Tensor:
        """[V]. The caller's `wanted` words [V] are let through, but for romance beside a child."""
        found, words = shown(scene), self._words
        is_styled = tf.gather([name != NEUTRAL for name in self.styles], style)
        is_inventive = tf.gather([name not in LITERAL_STYLES for name in self.styles], style)
        of_people = words["mockery"] | (words["partners"] & ~found.couple)
        of_people |= words["animals"] & is_inventive & ~found.animal
        return (of_people & found.person & is_styled & ~wanted) | (words["romance"] & found.child)

    def words_for(self, scene: Scene) -> set[str]:
        """In Python: those that no style may use of this photo."""
        return self._lists["romance"] if shown(scene).child else set()

    def _first(self, *preferred: str) -> int:
        """The first of the `preferred` styles that the model has."""
        return next(self.styles.index(name) for name in preferred if name in self.styles)
