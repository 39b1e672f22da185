# The shipped preset `style_seqcvae`. `make preset MODEL=style_seqcvae` rebuilds it;
# see docs/training.md.
data:
  train:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
    - format: coco
      captions: coco/captions_train.json
      photos: coco/images
    - format: flickrstyle
      style: romantic
      captions: flickrstyle/romantic.tsv
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
    - format: flickrstyle
      style: humorous
      captions: flickrstyle/humorous.tsv
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
  validation:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.devImages.txt
  min_word_count: 4
  max_words: 22
  marker_ratio: 10
  # Later draws put these words where they read as innuendo ("enjoying his lover").
  style_clashes: {romantic: lover lovers, humorous: lover lovers}
  # Positive and negative captions are copies of the neutral ones, so an epoch needs only a part.
  style_shares: {neutral: 0.6, positive: 0.2, negative: 0.2, romantic: 0.7, humorous: 0.7}

grid_size: 7

augmentation:
  rule: photo
  rebalance: 0.8
  pair_sources:
    - {format: senticap, captions: senticap/senticap_dataset.json, split: train}

model:
  hidden_dim: 320
  word_dim: 256
  attention_dim: 128
  region_dim: 256
  encoder_dim: 96
  latent_dim: 16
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
  epochs: 10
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
  diversity: 0.8
  overdraw: 2
  overlap_penalty: 0.6
style_search:
  positive: {length_penalty: 1}
  negative: {length_penalty: 1}
  romantic: {length_penalty: 0.85}
  humorous: {length_penalty: 0.85, guidance: 0.3}
