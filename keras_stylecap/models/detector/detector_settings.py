"""The architecture, loss and thresholds of the attribute detector."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from keras_stylecap.core.settings import Settings
from keras_stylecap.models.model_settings import Rate

STRIDE = 16  # Pixels to a cell of the feature map. A frozen grid's cells count as this wide.
LEAST_SIDE = 32  # Of a photo that a ResNet sees.
UNKNOWN = -1  # A class or an attribute that nobody labelled.

Share = Annotated[float, Field(ge=0, le=1)]


class GridSettings(Settings):
    """Heads on a frozen encoder's grid.

    Args:
        side: Cells to a side of the grid.
        depth: Width of the encoder's features.
        cell_dim: Width of the layer that every cell passes through.
        map_dim: Width of the convolutions, whose map the RPN and RoI align read.
        head_dim: Width of the hidden layers on each region.
        feature_dropout: Rate on the channels of the encoder's features.
        dropout: Rate on the hidden layers.
    """

    side: PositiveInt = 14
    depth: PositiveInt = 768
    cell_dim: PositiveInt = 256
    map_dim: PositiveInt = 64
    head_dim: PositiveInt = 384
    feature_dropout: Rate = 0.0
    dropout: Rate = 0.0


class ResNetSettings(Settings):
    """A fine-tuned ResNet: its fourth stage is the map, and its last runs on each region.

    Args:
        name: A timm ResNet on Hugging Face.
        revision: A commit of that repository. The default is the newest.
        short_side: Photos are scaled until their short side is this long,
        long_side: or their long side is this long.
    """

    name: str = Field("timm/resnet101.a1_in1k", pattern=r"^timm/resnet[\w.]+$")
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    short_side: int = Field(600, ge=32)
    long_side: int = Field(1000, ge=32, le=2048)


class DetectorSettings(Settings):
    """The defaults are the authors', but for the backbone.

    Args:
        grid: The backbone, unless `resnet` is set.
        resnet: The paper's backbone.
        anchor_sizes: In pixels. A cell is 16.
        anchor_ratios: Width over height.
        anchor_ious: An anchor is background below the first, and an object from the second.
        sampled_anchors: Of each photo, in the RPN's loss. At most half are objects.
        train_proposals: How many enter the RPN's NMS in training, and how many leave it.
        test_proposals: The same when detecting.
        proposal_iou: The overlap at which that NMS drops a proposal.
        sampled_regions: Of each photo, in the heads' losses.
        object_share: At most this share of them overlap a true box by 0.5.
        crop_size: Bins to a side of RoI align.
        shared_boxes: One box refinement for all classes.
        attribute_weight: Lambda of Eq. 1.
        attribute_iou: A region has a true box's attributes from this overlap.
        balance: Beta of the class-balanced loss. Nearer 1, rare attributes weigh more.
        balance_by: `region` weights whole regions, and counts only those with an attribute.
            `label` weights the positive labels, and counts every region that was labelled.
        mentioned_classes: The last so many classes are learned from photos that have boxes only
            for what their captions mention. They get a softmax of their own, so that one data
            set's unmarked objects are not the other's background. A training run fills it in.
        mention_rate: The share of such objects that have a box. Their odds are divided by it.
        open_vocabulary: Regions are also named from the list of concepts. It needs SigLIP 2.
        score_threshold: A region is an object above this score.
        attribute_threshold: A region has an attribute above this probability.
        nms_iou: The overlap at which the weaker of two regions of one class is dropped.
        min_regions: Kept whatever their scores.
        max_regions: The fixed size of the output.
    """

    grid: GridSettings = GridSettings()
    resnet: ResNetSettings | None = None
    anchor_sizes: tuple[PositiveFloat, ...] = Field((64, 128, 256, 512), min_length=1)
    anchor_ratios: tuple[PositiveFloat, ...] = Field((0.5, 1, 2), min_length=1)
    anchor_ious: tuple[Share, Share] = (0.3, 0.7)
    sampled_anchors: int = Field(256, ge=2)
    train_proposals: tuple[PositiveInt, PositiveInt] = (12000, 2000)
    test_proposals: tuple[PositiveInt, PositiveInt] = (6000, 300)
    proposal_iou: Share = 0.7
    sampled_regions: PositiveInt = 128
    object_share: float = Field(0.25, gt=0, le=1)
    crop_size: PositiveInt = 7
    shared_boxes: bool = False
    attribute_weight: NonNegativeFloat = 0.5
    attribute_iou: Share = 0.5
    balance: Rate = 0.9
    balance_by: Literal["region", "label"] = "region"
    mentioned_classes: NonNegativeInt = 0
    mention_rate: float = Field(1, gt=0, le=1)
    open_vocabulary: bool = False
    score_threshold: Share = 0.5
    attribute_threshold: Share = 0.3
    nms_iou: Share = 0.15
    min_regions: NonNegativeInt = 10
    max_regions: int = Field(100, ge=1, le=500)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if self.min_regions > self.max_regions:
            raise ValueError("min_regions is above max_regions")
        if self.anchor_ious[0] > self.anchor_ious[1]:
            raise ValueError("the first of anchor_ious is above the second")
        return self
