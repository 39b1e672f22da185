"""Faster R-CNN with a multi-label attribute head (Klein et al., 2021, section 4.1).

B photos, G true boxes, N regions, C classes, A attributes, S x S cells, D feature width.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.building_blocks import apply_dense, built
from keras_stylecap.models.detector import boxes, losses
from keras_stylecap.models.detector.backbone import Backbone, FeatureMaps
from keras_stylecap.models.detector.detector_settings import UNKNOWN, DetectorSettings
from keras_stylecap.models.detector.grid_backbone import GridBackbone
from keras_stylecap.models.detector.region_proposal_network import RegionProposalNetwork
from keras_stylecap.models.detector.sampling import gather_rows, max_foreground, sample
from keras_stylecap.models.summed_loss_model import EXAMPLES, SummedLossModel, Sums

LOSS_TERMS = ("rpn_class_loss", "rpn_box_loss", "class_loss", "box_loss", "attribute_loss")
_COUNTS = {name: f"{name}_count" for name in LOSS_TERMS}
_WITH_COUNTS = "with_counts"  # An input, since a subclass's `call` may pass on no other argument.
_DELTA_WEIGHTS = [10.0, 10.0, 5.0, 5.0]
_OBJECT_IOU = 0.5
_CANDIDATES = 512  # Pairs of a proposal and a class that enter NMS.


@keras.saving.register_keras_serializable(package="keras_stylecap")
class AttributeDetector(SummedLossModel):
    """Finds a photo's objects, and the attributes of each.

    The input is a dict: `grid` [B, S, S, D] and `pooled` [B, D] from a frozen encoder, or with
    `resnet`, `image` [B, H, W, 3] in 0..255 and, where photos are padded, `image_size` [B, 2].
    Boxes are [x0, y0, x1, y1] as fractions of the photo.

    The output has N = `max_regions` rows, best first: `boxes` [B, N, 4], `classes` and `scores`
    [B, N], `features` [B, N, D], `attributes` [B, N, A] as probabilities, and `mask` [B, N], which
    is true above `score_threshold` and for the first `min_regions`.

    With `boxes` [B, G, 4] in the input, the output is their `features` and `attributes`. With
    their labels too, it is the terms of the loss, so `compile` needs none:

    - `classes` [B, G]. A photo with a box of class -1, or of one of the `mentioned_classes`,
      teaches only those classes and attributes;
    - `attributes` [B, G, A]: 1, 0, or -1 for not labelled. A box with no area is padding.

    Args:
        num_classes: How many there are, without the background.
        num_attributes: How many there are.
        **kwargs: Any field of `DetectorSettings`, or an argument of `keras.Model`.

    Example:
        >>> model = AttributeDetector(80, 30, grid={"side": 14, "depth": 768})
        >>> model.compile(optimizer="adam")
        >>> model.fit({**photos, "boxes": boxes, "classes": classes, "attributes": attributes})
        >>> model.predict(photos)["boxes"]
    """

    free_axes: ClassVar = {"image": (1, 2)}
    unexported = ("boxes", "classes", "attributes")  # So that an export detects.

    def __init__(self, num_classes: int, num_attributes: int, **kwargs: Any) -> None:
        own = {key: kwargs.pop(key) for key in DetectorSettings.model_fields if key in kwargs}
        super().__init__(**kwargs)
        self.autocast = False  # Boxes stay float32 under mixed precision.
        self.num_classes, self.num_attributes = num_classes, num_attributes
        self.settings = settings = DetectorSettings.checked(own)
        self.backbone = backbone = _backbone(settings)
        self.rpn = RegionProposalNetwork(settings, backbone.side, backbone.proposal_dim)
        self.box_sets = 1 if settings.shared_boxes else num_classes
        self.first_mentioned = num_classes - settings.mentioned_classes
        self.class_head = _head("class_head", backbone.object_dim, 1 + self.first_mentioned, 0.01)
        if mentioned := settings.mentioned_classes:
            self.mentioned_head = _head("mentioned_head", backbone.object_dim, 1 + mentioned, 0.01)
        self.box_head = _head("box_head", backbone.object_dim, 4 * self.box_sets, 0.001)
        rare = -np.log(max(num_attributes - 1, 1))
        # Keras has no layer of width 0.
        self.attribute_head = _head(
            "attribute_head", backbone.attribute_dim, max(num_attributes, 1), 0.01, rare
        )
        self.attribute_weights = self.add_weight(
            (max(num_attributes, 1),),
            "ones",
            trainable=False,
            autocast=False,
            name="attribute_weights",
        )
        self.seeds = keras.random.SeedGenerator()
        self.terms = [keras.metrics.Mean(name=name) for name in LOSS_TERMS]
        self.built = True

    def adapt(
        self,
        attribute_counts: np.ndarray | None = None,
        grid: np.ndarray | None = None,
        pooled: np.ndarray | None = None,
    ) -> None:
        """Learns how rare each attribute is [A], and the scale of a sample of encoded photos."""
        if attribute_counts is not None and self.num_attributes:
            weights = losses.balanced_weights(np.asarray(attribute_counts), self.settings.balance)
            self.attribute_weights.assign(weights)
        if isinstance(self.backbone, GridBackbone) and grid is not None and pooled is not None:
            self.backbone.grid_scale.adapt(np.asarray(grid, "float32"))
            self.backbone.pooled_scale.adapt(np.asarray(pooled, "float32"))

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        maps = self.backbone.feature_maps(inputs, training)
        if "boxes" not in inputs:
            return self._detect(maps)
        given = boxes.to_pixels(tf.cast(inputs["boxes"], tf.float32), maps.size)
        if "classes" not in inputs:
            return self._region_outputs(maps, given)
        terms, counts = self._loss_terms(maps, given, inputs, training)
        if _WITH_COUNTS in inputs or tf.distribute.has_strategy():
            terms |= {_COUNTS[name]: count for name, count in counts.items()}
        return terms

    def _detect(self, maps: FeatureMaps) -> dict[str, Tensor]:
        settings = self.settings
        proposals = self.rpn.propose(self.rpn.score(maps), *settings.test_proposals)
        hidden = self.backbone.roi_features(maps, proposals, 1, training=False).for_objects
        scores = tf.nn.softmax(_apply_head(self.class_head, hidden))[..., 1:]
        if settings.mentioned_classes:
            prior = np.log([settings.mention_rate, *[1] * settings.mentioned_classes])
            logits = _apply_head(self.mentioned_head, hidden) + prior
            scores = tf.concat([scores, tf.nn.softmax(logits)[..., 1:]], axis=-1)
        scores = tf.where(boxes.has_area(proposals)[..., None], scores, 0.0)
        pairs = proposals.shape[1] * self.num_classes
        scores, best = tf.math.top_k(tf.reshape(scores, [-1, pairs]), min(_CANDIDATES, pairs))
        proposal, classes = best // self.num_classes, best % self.num_classes
        deltas = self._deltas(gather_rows(_apply_head(self.box_head, hidden), proposal), classes)
        found = boxes.decode(deltas, gather_rows(proposals, proposal), maps.size, _DELTA_WEIGHTS)
        if settings.mentioned_classes:
            # People draw a box around some of the water or all of it, so it is found many times.
            is_part = boxes.is_nested(found, classes) & (classes >= self.first_mentioned)
            found = tf.where(is_part[..., None], 0.0, found)

        # Offsetting boxes by class keeps classes from overlapping, so one NMS call serves all.
        gap = 2.0 * self.backbone.side * boxes.STRIDE
        moved = found + gap * tf.cast(classes, tf.float32)[..., None]
        kept, is_real = boxes.suppress(scores, moved, settings.max_regions, settings.nms_iou)
        scores = tf.where(is_real, gather_rows(scores, kept), 0.0)
        found = tf.where(is_real[..., None], gather_rows(found, kept), 0.0)
        is_early = tf.range(settings.max_regions) < settings.min_regions
        return {
            "boxes": boxes.to_fractions(found, maps.size),
            "classes": gather_rows(classes, kept),
            "scores": scores,
            "mask": (scores > settings.score_threshold) | (is_early & is_real),
            **self._region_outputs(maps, found),
        }

    def _region_outputs(self, maps: FeatureMaps, regions: Tensor) -> dict[str, Tensor]:
        rois = self.backbone.roi_features(maps, regions, regions.shape[1], training=False)
        logits = self._attribute_logits(rois.for_attributes)
        return {"features": rois.features, "attributes": tf.sigmoid(logits)}

    def _loss_terms(
        self, maps: FeatureMaps, truth: Tensor, labels: Mapping[str, Tensor], training: bool
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Each term, and how many anchors or regions it is the mean of."""
        settings, priority = self.settings, partial(self._priority, training)
        classes = tf.cast(labels["classes"], tf.int32)
        # A photo with an unlabelled box may have unmarked objects, so it gives no background.
        is_partial = boxes.has_area(truth) & ((classes < 0) | (classes >= self.first_mentioned))
        is_partial = tf.reduce_any(is_partial, axis=1, keepdims=True)
        has_classes = ~is_partial | bool(settings.mentioned_classes)
        predictions = self.rpn.score(maps)
        terms, anchors = self.rpn.loss_terms(predictions, truth, has_classes, priority)
        counts = dict.fromkeys(terms, anchors)

        regions = tf.concat([truth, self.rpn.propose(predictions, *settings.train_proposals)], 1)
        index, match_type, overlap = boxes.match(regions, truth, [_OBJECT_IOU] * 2)
        match_type = tf.where(boxes.has_area(regions), match_type, boxes.IGNORED)
        is_true = tf.cast(tf.range(regions.shape[1]) < truth.shape[1], tf.float32)
        truth_first = (priority(match_type) + is_true) / 2
        chosen = sample(match_type, truth_first, settings.sampled_regions, settings.object_share)
        regions, index, overlap = (gather_rows(x, chosen.index) for x in (regions, index, overlap))
        objects = max_foreground(regions.shape[1], settings.object_share)
        rois = self.backbone.roi_features(maps, regions, objects, training)

        classes, counted = gather_rows(classes, index), chosen.is_real & has_classes
        own = tf.where(is_partial, classes - self.first_mentioned, classes)
        target = tf.where(chosen.is_object & (own >= 0), 1 + own, 0)
        missed = _missed(self.class_head, rois.for_objects, tf.where(is_partial, 0, target))
        if settings.mentioned_classes:
            other = _missed(self.mentioned_head, rois.for_objects, tf.where(is_partial, target, 0))
            missed = tf.where(is_partial, other, missed)
        deltas = self._deltas(_apply_head(self.box_head, rois.for_objects), tf.maximum(classes, 0))
        wanted = boxes.encode(gather_rows(truth, index), regions, _DELTA_WEIGHTS)
        terms["class_loss"] = losses.mean_over(missed, counted)
        terms["box_loss"] = losses.mean_over(
            losses.box_loss(deltas, wanted, target > 0, 1), counted
        )
        counts["class_loss"] = counts["box_loss"] = losses.count(counted)
        terms["attribute_loss"] = counts["attribute_loss"] = tf.zeros(())
        if self.num_attributes and "attributes" in labels:
            inherits = (chosen.is_object & (overlap >= settings.attribute_iou))[:, :objects, None]
            attributes = gather_rows(tf.cast(labels["attributes"], tf.float32), index[:, :objects])
            attributes = tf.where(inherits, attributes, float(UNKNOWN))
            terms["attribute_loss"] = losses.ATTRIBUTE_LOSSES[settings.balance_by](
                self._attribute_logits(rois.for_attributes), attributes, self.attribute_weights
            )
            labelled = losses.COUNTED_REGIONS[settings.balance_by](attributes)
            counts["attribute_loss"] = losses.count(labelled)
        return terms, counts

    def _attribute_logits(self, hidden: Tensor) -> Tensor:
        return _apply_head(self.attribute_head, hidden)[..., : self.num_attributes]

    def _deltas(self, outputs: Tensor, classes: Tensor) -> Tensor:
        """[B, N, 4]: what the box head's `outputs` have for each region's class."""
        if self.box_sets == 1:
            return outputs
        by_class = tf.reshape(outputs, [-1, outputs.shape[1], self.box_sets, 4])
        return tf.gather(by_class, classes, batch_dims=2)

    def _priority(self, training: bool, like: Tensor) -> Tensor:
        """Random in training. Otherwise scattered but fixed, so that a validation loss repeats."""
        if training:
            return keras.random.uniform(tf.shape(like), seed=self.seeds)
        return np.random.default_rng(0).random(like.shape[1], "float32")

    def index_ranges(self) -> dict[str, range]:
        return {"classes": range(UNKNOWN, self.num_classes)}

    @property
    def coupling_sums(self) -> tuple[str, ...]:
        return tuple(_COUNTS.values())

    def loss_sums(self, inputs: Mapping[str, Tensor], training: bool) -> Sums:
        return super().loss_sums({**inputs, _WITH_COUNTS: tf.constant(True)}, training)

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any) -> Sums:
        if "class_loss" not in y_pred:
            raise UsageError("To train or evaluate, the input needs `boxes` and `classes`.")
        if sample_weight is not None:
            raise UsageError(
                "The detector takes no `sample_weight`: its terms are means over the regions of "
                "the whole batch. Repeat the photos that are to count for more."
            )
        sums = {EXAMPLES: tf.cast(tf.shape(x["boxes"])[0] if x else 1, tf.float32)}
        for name, count in _COUNTS.items():
            sums[count] = y_pred.get(count, tf.ones(()))  # An undivided batch needs none.
            sums[name] = y_pred[name] * sums[count]
        return sums

    def loss_from(self, sums: Sums) -> Tensor:
        """Eq. 1."""
        terms = _means(sums)
        of_objects = tf.add_n([terms[name] for name in LOSS_TERMS[:-1]])
        return of_objects + self.settings.attribute_weight * terms["attribute_loss"]

    def track(self, sums: Sums) -> None:
        terms = _means(sums)
        for metric in self.terms:
            metric.update_state(terms[metric.name])

    def get_config(self) -> dict[str, Any]:
        sizes = {"num_classes": self.num_classes, "num_attributes": self.num_attributes}
        return {**super().get_config(), **sizes, **self.settings.model_dump()}


def _means(sums: Sums) -> dict[str, Tensor]:
    return {name: sums[name] / tf.maximum(sums[count], 1) for name, count in _COUNTS.items()}


def _apply_head(head: keras.Layer, hidden: Tensor) -> Tensor:
    return tf.cast(apply_dense(head, hidden), tf.float32)


def _missed(head: keras.Layer, hidden: Tensor, target: Tensor) -> Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(target, _apply_head(head, hidden))


def _backbone(settings: DetectorSettings) -> Backbone:
    if settings.resnet is None:
        return GridBackbone(settings.grid, settings.crop_size)
    from keras_stylecap.models.detector.resnet_backbone import ResNetBackbone  # KerasHub is slow.

    return ResNetBackbone(settings.resnet, settings.crop_size)


def _head(name: str, inputs: int, outputs: int, scale: float, bias: float = 0) -> keras.Layer:
    layer = keras.layers.Dense(
        outputs,
        kernel_initializer=keras.initializers.RandomNormal(stddev=scale),
        bias_initializer=keras.initializers.Constant(bias),
        name=name,
    )
    return built(layer, inputs)
