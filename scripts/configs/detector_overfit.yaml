# Shows that the fine-tuned backbone learns: ResNet-50 and SGD, scored on the photos they train on.
data:
  train: &photos
    - {format: coco, boxes: coco/instances_train.json, photos: coco/images, first: 3}
    - {format: entities, boxes: flickr8k/entities_train.json, photos: flickr8k/images, first: 1}
  validation: *photos
  flip: false

model:
  resnet: {name: timm/resnet50.a1_in1k, short_side: 224, long_side: 224}
  anchor_sizes: [24, 48, 96, 168]
  train_proposals: [600, 100]
  test_proposals: [600, 30]
  sampled_regions: 24
  object_share: 0.5
  max_regions: 20
  attribute_weight: 5
  balance_by: label
  nms_iou: 0.45

fit:
  optimizer: sgd
  epochs: 50
  batch_size: 1
  learning_rate: 0.01
  schedule: cosine
  clip_norm: 10
