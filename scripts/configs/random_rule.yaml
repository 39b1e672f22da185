# The baseline of the table on grounded adjectives: Senti-Attend on the data of `style_seqcvae`,
# with the adjectives drawn at random, as in the paper.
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
  # Positive and negative captions are copies of the neutral ones, so an epoch needs only a part.
  style_shares: {neutral: 0.6, positive: 0.2, negative: 0.2, romantic: 0.7, humorous: 0.7}

grid_size: 7

augmentation:
  rule: random
  rebalance: 0.8
  pair_sources:
    - {format: senticap, captions: senticap/senticap_dataset.json, split: train}

model:
  hidden_dim: 384
  word_dim: 256
  style_dim: 32
  attention_dim: 128
  region_dim: 256
  output: tied
  attend_with_word: true
  use_pooled: true
  dropout: 0.2
  style_dropout: 0.1
  feature_dropout: 0.25
  word_dropout: 0.1
  label_smoothing: 0.1
  attention_loss_weight: 0.1

fit:
  epochs: 10
  batch_size: 96
  learning_rate: 0.0025
  schedule: cosine
  weight_decay: 0.1
  clip_norm: 10
  average_momentum: 0.995

search:
  beam_width: 5
  length_penalty: 0.85
  repetition_penalty: 2
style_search:
  romantic: {guidance: 0.3}
  humorous: {guidance: 0.4, length_penalty: 0.6}
