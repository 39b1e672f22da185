# Senti-Attend's equations at a size that trains in minutes on a processor.
# scripts/report_ablations.py sets `model.variant` and `fit.seed`.
data:
  train:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: &train flickr8k/Flickr_8k.trainImages.txt
    - {format: flickrstyle, style: romantic, captions: flickrstyle/romantic.tsv, photos: flickr8k/images, only: *train}
    - {format: flickrstyle, style: humorous, captions: flickrstyle/humorous.tsv, photos: flickr8k/images, only: *train}
  validation:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.devImages.txt
  marker_ratio: 10
  min_word_count: 8
  style_shares: {neutral: 0.2}

encoder: {name: timm/resnet50.a1_in1k}
grid_size: 3

model:
  hidden_dim: 192
  word_dim: 128
  style_dim: 32
  attention_dim: 64
  region_dim: 128
  use_pooled: true
  dropout: 0.1
  style_dropout: 0.1

fit: {epochs: 3, batch_size: 96, learning_rate: 0.005, schedule: cosine, clip_norm: 10}
search: {method: greedy, enforce_style: false}
