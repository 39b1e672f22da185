# The detector of the preset `style_seqcvae_grounded`; see docs/detector.md.
data:
  train:
    - {format: coco, boxes: coco/instances_train.json, photos: coco/images, part: rest}
    - format: entities
      boxes: flickr8k/entities_train.json
      photos: flickr8k/images
      kinds: clothing ground greenery water structure scenery
      share: 0.7
  validation:
    # COCO val is kept for the report.
    - {format: coco, boxes: coco/instances_train.json, photos: coco/images, part: held_out}
    - {format: entities, boxes: flickr8k/entities_dev.json, photos: flickr8k/images}
  max_boxes: 24
  min_box_side: 0.04  # Two thirds of a cell. The grid cannot place anything smaller.

model:
  grid: {feature_dropout: 0.1, dropout: 0.25}
  anchor_sizes: [24, 48, 96, 168]
  anchor_ious: [0.3, 0.6]
  sampled_anchors: 64
  train_proposals: [256, 96]
  test_proposals: [640, 160]
  sampled_regions: 48
  object_share: 0.4
  crop_size: 5
  shared_boxes: true
  attribute_weight: 20  # The term is a mean over attributes, and so is small.
  attribute_iou: 0.75
  balance: 0.995
  balance_by: label
  nms_iou: 0.45
  mention_rate: 0.4
  open_vocabulary: true

fit:
  epochs: 10
  batch_size: 16
  learning_rate: 0.001
  schedule: cosine
  weight_decay: 0.3
  clip_norm: 10
  average_momentum: 0.998
