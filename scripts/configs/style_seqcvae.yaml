# The shipped preset `style_seqcvae`. `make preset MODEL=style_seqcvae` rebuilds it;
# see docs/training.md.
extends: everyday_data.yaml
start_from: senti_attend  # Its word embeddings, and the layers that read the photo and its concepts.
grid_size: 5

model:
  hidden_dim: 320
  word_dim: 256
  attention_dim: 128
  region_dim: 256
  concept_dim: 192
  encoder_dim: 96
  latent_dim: 20
  posterior: future
  kl_weight: 1
  free_nats: 0.5
  latent_dropout: 0.35
  deep_output: true
  use_pooled: true
  dropout: 0.2
  feature_dropout: 0.25
  word_dropout: 0.1
  label_smoothing: 0.1

fit:
  epochs: 6

search:
  beam_width: 2
  diversity: 0.8
  overdraw: 2
  overlap_penalty: 0.6
