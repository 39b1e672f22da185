"""An encoder's or a detector's output, as the inputs of a captioner.

N regions, D feature width, A attributes.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import pad_or_cut
from keras_stylecap.vision.regions import Regions


class Features(NamedTuple):
    """One photo in float16: the encoder's whole `grid` [H, W, D] and its `pooled` vector [D]."""

    grid: Tensor
    pooled: Tensor

    def model_inputs(self, grid_size: int | None) -> dict[str, Tensor]:
        """`pooled`, and `regions` [K, D]: the grid averaged to `grid_size` a side, row by row."""
        grid, pooled = (tf.cast(x, tf.float32) for x in self)
        side, _, depth = grid.shape
        if grid_size not in (None, side):
            shares = _area_shares(side, grid_size or side)
            grid = tf.einsum("xw,ywd->yxd", shares, tf.einsum("yh,hwd->ywd", shares, grid))
        return {"regions": tf.reshape(grid, [-1, depth]), "pooled": pooled}


class Detections(NamedTuple):
    """`Regions` as tensors, with each label as its class's index."""

    boxes: Tensor  # [N, 4]
    classes: Tensor  # [N]
    scores: Tensor  # [N]
    attributes: Tensor  # [N, A]
    features: Tensor  # [N, D]
    pooled: Tensor  # [D]


class NamedRegions(NamedTuple):
    """What a detector shows its user, best first."""

    boxes: Tensor  # [N, 4]
    labels: Tensor  # [N], strings
    scores: Tensor  # [N]
    attributes: Tensor  # [N, A]

    def at(self, indices: Tensor) -> "NamedRegions":
        return NamedRegions(*(tf.gather(values, indices) for values in self))


def region_inputs(regions: Regions | Detections, count: int) -> dict[str, Tensor]:
    """The first `count` regions, padded to that many."""
    rows = {
        "regions": regions.features,
        "region_mask": tf.ones_like(regions.scores),
        "region_attributes": regions.attributes > 0,
    }
    inputs = {name: pad_or_cut(tf.cast(x, tf.float32), count) for name, x in rows.items()}
    return inputs | {"pooled": tf.cast(regions.pooled, tf.float32)}


def _area_shares(source: int, target: int) -> np.ndarray:
    """[target, source]: how much of each target cell every source cell covers."""
    cells = np.repeat(np.eye(source, dtype="float32"), target, axis=0)
    return np.asarray(cells.reshape(target, source, source).mean(axis=1))
