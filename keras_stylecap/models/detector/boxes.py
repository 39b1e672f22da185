"""Box operations, on Model Garden's ops. Boxes here are theirs: [y0, x0, y1, x1] in pixels.

B photos, N boxes, G true boxes, H x W cells, D feature width.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.detector.detector_settings import STRIDE

_LEVEL = STRIDE.bit_length() - 1
_TILE, _NESTED_SHARE = 64, 0.6
BACKGROUND, IGNORED, OBJECT = -1, 0, 1


@cache
def model_garden_ops() -> Any:
    """Imported when the first detector is made, since that takes seconds."""
    import official.vision.ops.anchor
    import official.vision.ops.box_matcher
    import official.vision.ops.box_ops
    import official.vision.ops.iou_similarity
    import official.vision.ops.spatial_transform_ops

    return official.vision.ops


def make_anchors(cells: int, sizes: Sequence[float], ratios: Sequence[float]) -> np.ndarray:
    """[cells * cells * sizes * ratios, 4], in that order."""
    canvas = [cells * STRIDE] * 2
    by_size = [  # One call spans only an octave of sizes.
        model_garden_ops().anchor.Anchor(_LEVEL, _LEVEL, 1, list(ratios), size / STRIDE, canvas)
        for size in sizes
    ]
    stacked = np.stack([anchors.multilevel_boxes[str(_LEVEL)] for anchors in by_size], axis=2)
    return stacked.reshape(-1, 4)


def to_pixels(fractions: Tensor, size: Tensor) -> Tensor:
    """From [x0, y0, x1, y1] as fractions of photos whose height and width are `size` [B, 2]."""
    return tf.gather(fractions, [1, 0, 3, 2], axis=-1) * tf.tile(size, [1, 2])[:, None]


def to_fractions(boxes: Tensor, size: Tensor) -> Tensor:
    return tf.gather(boxes / tf.tile(size, [1, 2])[:, None], [1, 0, 3, 2], axis=-1)


def has_area(boxes: Tensor) -> Tensor:
    return tf.reduce_all(boxes[..., 2:] > boxes[..., :2], axis=-1)


def encode(boxes: Tensor, origins: Tensor, weights: list[float] | None = None) -> Tensor:
    return model_garden_ops().box_ops.encode_boxes(boxes, origins, weights)


def decode(
    deltas: Tensor, origins: Tensor, size: Tensor, weights: list[float] | None = None
) -> Tensor:
    """The boxes [B, N, 4] that `deltas` make of `origins`, clipped to the photos."""
    moved = model_garden_ops().box_ops.decode_boxes(deltas, origins, weights)
    return model_garden_ops().box_ops.clip_boxes(moved, size[:, None])


def match(
    boxes: Tensor, truth: Tensor, thresholds: Sequence[float], best_counts: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """For each box [B, N]: its true box, whether it is an `OBJECT`, and their overlap.

    With `best_counts`, the box that overlaps a true box most is an object whatever the overlap.
    """
    overlaps = model_garden_ops().iou_similarity.iou(boxes, truth)
    matcher = model_garden_ops().box_matcher.BoxMatcher(
        list(thresholds), [BACKGROUND, IGNORED, OBJECT]
    )
    index, match_type = matcher(overlaps)
    if best_counts:  # The matcher's own option would also force a match for each padding row.
        best = (overlaps >= tf.reduce_max(overlaps, axis=1, keepdims=True)) & (overlaps > 0)
        match_type = tf.where(tf.reduce_any(best, axis=2), OBJECT, match_type)
    return index, match_type, tf.reduce_max(overlaps, axis=2)


def suppress(scores: Tensor, boxes: Tensor, count: int, iou: float) -> tuple[Tensor, Tensor]:
    """NMS of boxes that are sorted by score: `count` indices, and which of them are real.

    Model Garden's op is this algorithm with tiles of 512, which are far slower on a CPU.
    """
    missing = max(count - boxes.shape[1], 0)
    boxes = tf.where(has_area(boxes)[..., None], boxes, 0.0)  # The op passes over zeros.
    index, found = tf.image.non_max_suppression_padded(
        tf.pad(boxes, [[0, 0], [0, missing], [0, 0]]),
        tf.pad(scores, [[0, 0], [0, missing]]),
        count,
        iou,
        pad_to_max_output_size=True,
        sorted_input=True,
        canonicalized_coordinates=True,
        tile_size=_TILE,
    )
    is_real = tf.range(count) < found[:, None]
    return tf.where(is_real, tf.reshape(index, [-1, count]), 0), is_real


def is_nested(boxes: Tensor, classes: Tensor) -> Tensor:
    """[B, N]: whether a box lies mostly in an earlier one of its class, or that one in it."""
    low = tf.maximum(boxes[:, :, None, :2], boxes[:, None, :, :2])
    high = tf.minimum(boxes[:, :, None, 2:], boxes[:, None, :, 2:])
    shared = tf.reduce_prod(tf.nn.relu(high - low), -1)
    areas = tf.linalg.diag_part(shared)
    nested = shared > _NESTED_SHARE * tf.minimum(areas[:, :, None], areas[:, None])
    is_earlier = np.tri(boxes.shape[1], k=-1, dtype=bool)
    return tf.reduce_any(nested & is_earlier & (classes[:, :, None] == classes[:, None]), 2)


def roi_align(cells: Tensor, boxes: Tensor, bins: int) -> Tensor:
    """[B, N, bins, bins, D]: a bilinear sample at the centre of each bin."""
    # The op puts cell i at pixel 16 i, not at its centre, and extrapolates below cell 0.
    edged = tf.concat([cells[:, :1], cells], axis=1)
    edged = tf.concat([edged[:, :, :1], edged], axis=2)
    crops = model_garden_ops().spatial_transform_ops.multilevel_crop_and_resize(
        {str(_LEVEL): edged}, boxes + STRIDE / 2, bins
    )
    return tf.ensure_shape(crops, [None, boxes.shape[1], bins, bins, cells.shape[-1]])


def cell_shares(boxes: Tensor, side: int) -> Tensor:
    """[B, N, side * side]: how much of each box lies in each cell."""
    starts = tf.range(side, dtype=tf.float32) * STRIDE
    low, high = boxes[..., :2, None], boxes[..., 2:, None]
    inside = tf.nn.relu(tf.minimum(high, starts + STRIDE) - tf.maximum(low, starts))
    inside = tf.math.divide_no_nan(inside, tf.reduce_sum(inside, axis=-1, keepdims=True))
    shares = inside[..., 0, :, None] * inside[..., 1, None, :]
    return tf.reshape(shares, [tf.shape(boxes)[0], -1, side * side])
