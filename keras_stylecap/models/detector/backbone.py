"""What the detector needs of a backbone.

B photos, N regions, S x S cells.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from keras_stylecap.core.tensor import Tensor


class FeatureMaps(NamedTuple):
    size: Tensor  # [B, 2], each photo's height and width in pixels
    for_proposals: Tensor  # [B, S, S, proposal_dim]
    for_regions: tuple[Tensor, ...]  # The backbone's own.


class RoIFeatures(NamedTuple):
    features: Tensor  # [B, N, feature_dim], which a captioner attends to
    for_objects: Tensor  # [B, N, object_dim]
    for_attributes: Tensor  # [B, `with_attributes`, attribute_dim]


class Backbone(Protocol):
    side: int
    proposal_dim: int
    feature_dim: int
    object_dim: int
    attribute_dim: int

    def feature_maps(self, inputs: Mapping[str, Tensor], training: bool) -> FeatureMaps: ...

    def roi_features(
        self, maps: FeatureMaps, boxes: Tensor, with_attributes: int, training: bool
    ) -> RoIFeatures:
        """Only the first `with_attributes` of the `boxes` [B, N, 4] need `for_attributes`."""
