# Style-SeqCVAE as Klein et al. (2021) trained it for SentiCap. It needs a GPU, and the detector of
# detector_resnet.yaml; see docs/reproducing.md. The sizes and the loss are the model's defaults.
data:
  train:
    - {format: coco, captions: annotations/captions_train2017.json, photos: train2017}
  validation:
    - &val {format: senticap, captions: senticap_dataset.json, photos: val2014, split: val}
  leave_out:
    - *val
    - {format: senticap, captions: senticap_dataset.json, split: test}
  max_words: 20

regions: {detector: runs/detector_resnet/best, count: 100}
augmentation:
  rule: random
  pair_sources:
    - {format: senticap, captions: senticap_dataset.json, split: train}

model: {prior: sentiment, standardize_features: false}

fit:
  optimizer: sgd
  steps: 70000
  batch_size: 150
  learning_rate: 0.015
  schedule: linear
  # Keras's decay bypasses the momentum, which multiplies the authors' 0.001 by ten.
  weight_decay: 0.01
  decay_biases: true
  clip_norm: 12.5

# `beam_width` serves the runs with constraints, which ask for a beam search.
search:
  {method: greedy, beam_width: 1, length_penalty: 0, max_words: 20, draws: 1, enforce_style: false}
