"""The region proposal network.

B photos, M anchors, G true boxes.
"""

from collections.abc import Callable
from typing import NamedTuple

import keras
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector import boxes
from keras_stylecap.models.detector.backbone import FeatureMaps
from keras_stylecap.models.detector.detector_settings import DetectorSettings
from keras_stylecap.models.detector.losses import box_loss, count, mean_over
from keras_stylecap.models.detector.sampling import gather_rows, sample


class AnchorPredictions(NamedTuple):
    logits: Tensor  # [B, M]
    deltas: Tensor  # [B, M, 4]
    size: Tensor  # [B, 2]
    in_photo: Tensor  # [B, M], false for the anchors of the padding


class RegionProposalNetwork(keras.layers.Layer):
    def __init__(self, settings: DetectorSettings, side: int, depth: int) -> None:
        super().__init__(name="proposer")
        self.settings = settings
        self.anchors = boxes.make_anchors(side, settings.anchor_sizes, settings.anchor_ratios)
        outputs = 5 * len(self.anchors) // side**2
        small = keras.initializers.RandomNormal(stddev=0.01)
        self.kernel = self.add_weight((depth, outputs), small, name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.built = True

    def score(self, maps: FeatureMaps) -> AnchorPredictions:
        outputs = tf.tensordot(maps.for_proposals, self.kernel, 1) + self.bias
        outputs = tf.reshape(tf.cast(outputs, tf.float32), [-1, len(self.anchors), 5])
        centres = (self.anchors[:, :2] + self.anchors[:, 2:]) / 2
        in_photo = tf.reduce_all(centres < maps.size[:, None], axis=-1)
        return AnchorPredictions(outputs[..., 0], outputs[..., 1:], maps.size, in_photo)

    def propose(self, predictions: AnchorPredictions, before: int, after: int) -> Tensor:
        """[B, `after`, 4]: what NMS leaves of the `before` best, and then zeros."""
        before = min(before, len(self.anchors))
        scores = tf.where(
            predictions.in_photo, tf.sigmoid(tf.stop_gradient(predictions.logits)), 0.0
        )
        scores, best = tf.math.top_k(scores, before)
        deltas = gather_rows(tf.stop_gradient(predictions.deltas), best)
        moved = boxes.decode(deltas, tf.gather(self.anchors, best), predictions.size)
        kept, is_real = boxes.suppress(
            scores, moved, min(after, before), self.settings.proposal_iou
        )
        return tf.where(is_real[..., None], gather_rows(moved, kept), 0.0)

    def loss_terms(
        self,
        predictions: AnchorPredictions,
        truth: Tensor,
        counts: Tensor,
        priority: Callable[[Tensor], Tensor],
    ) -> tuple[dict[str, Tensor], Tensor]:
        """The terms, and how many anchors they are the mean of.

        `truth` [B, G, 4] is used of the photos for which `counts` [B, 1] is true.
        """
        anchors = tf.tile(self.anchors[None], [tf.shape(truth)[0], 1, 1])
        index, match_type, _ = boxes.match(
            anchors, truth, self.settings.anchor_ious, best_counts=True
        )
        match_type = tf.where(predictions.in_photo & counts, match_type, boxes.IGNORED)
        chosen = sample(match_type, priority(match_type), self.settings.sampled_anchors, 0.5)
        logits, deltas, anchors, index = (
            gather_rows(x, chosen.index)
            for x in (predictions.logits, predictions.deltas, anchors, index)
        )
        missed = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.cast(chosen.is_object, tf.float32), logits
        )
        off = box_loss(
            deltas, boxes.encode(gather_rows(truth, index), anchors), chosen.is_object, 1 / 9
        )
        terms = {
            "rpn_class_loss": mean_over(missed, chosen.is_real),
            "rpn_box_loss": mean_over(off, chosen.is_real),
        }
        return terms, count(chosen.is_real)
