# The paper's detector: ResNet-101 at a short side of 600, with SGD. It needs a GPU, COCO 2014 and
# COCO Attributes, and has not been trained here; see docs/reproducing.md.
data:
  train:
    - format: coco
      boxes: annotations/instances_train2014.json
      photos: train2014
      coco_attributes: cocottributes_eccv_version.pkl
      part: rest
  validation:
    - format: coco
      boxes: annotations/instances_train2014.json
      photos: train2014
      coco_attributes: cocottributes_eccv_version.pkl
      part: held_out
  # None of these is in train2014, but they are in COCO 2017 train.
  leave_out:
    - {format: senticap, captions: senticap_dataset.json, split: val}
    - {format: senticap, captions: senticap_dataset.json, split: test}

model:
  resnet: {name: timm/resnet101.a1_in1k, short_side: 600, long_side: 1000}
  sampled_regions: 256

fit:
  optimizer: sgd
  epochs: 10
  batch_size: 12
  learning_rate: 0.001
  schedule: steps
  step_epochs: 4
  # Keras's decay bypasses the momentum, which multiplies the authors' 0.0001 by ten.
  weight_decay: 0.001
  clip_norm: 10
