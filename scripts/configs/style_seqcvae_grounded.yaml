# The shipped preset `style_seqcvae_grounded`. `make preset MODEL=style_seqcvae_grounded` rebuilds
# it, and its detector first; see docs/training.md.
data:
  train:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
    - format: coco
      captions: coco/captions_train.json
      photos: coco/images
  validation:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.devImages.txt
  min_word_count: 4
  max_words: 22
  style_shares: {neutral: 0.8}

regions:
  detector: runs/detector/best
  count: 12
  augment: true
  glove: glove/glove.6B.100d.subset.txt

model:
  prior: sentiglove
  hidden_dim: 320
  word_dim: 256
  attention_dim: 128
  region_dim: 256
  encoder_dim: 96
  latent_dim: 20
  posterior: future
  kl_weight: 1
  free_nats: 0.5
  latent_dropout: 0.25
  deep_output: true
  use_pooled: true
  dropout: 0.2
  feature_dropout: 0.25
  word_dropout: 0.1
  label_smoothing: 0.1

fit:
  epochs: 9
  batch_size: 96
  learning_rate: 0.0025
  schedule: cosine
  weight_decay: 0.1
  clip_norm: 10
  average_momentum: 0.995

search:
  beam_width: 2
  length_penalty: 1.1
  repetition_penalty: 2
  diversity: 0.4
  draws: 4
  overdraw: 2
  overlap_penalty: 0.6
  grounding: individual
