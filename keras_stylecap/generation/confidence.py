"""The chance that a caption's subject is right, by logistic regression on a few signs of it.

N captions, K slots.
"""

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.vision.concept_table import CONCEPT_SLOTS, Slots

NO_CONFIDENCE = -1.0  # Of a preset that was never calibrated.


def subject_signs(slots: Slots, is_named: Tensor) -> Tensor:
    """[N, 4], from whether each caption has the name of each slot, [N, K]."""
    chances = tf.where(is_named, slots.chances, 0)
    concept, detail = (tf.reduce_max(x, 1) for x in tf.split(chances, [CONCEPT_SLOTS, -1], 1))
    return tf.stack([tf.ones_like(concept), concept, tf.math.log(concept + 0.02), detail], 1)
