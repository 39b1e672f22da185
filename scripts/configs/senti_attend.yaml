# The shipped preset `senti_attend`. `make preset` rebuilds it; see docs/training.md.
extends: everyday_data.yaml
grid_size: 5

model:
  hidden_dim: 384
  word_dim: 256
  style_dim: 32
  attention_dim: 128
  region_dim: 256
  concept_dim: 192
  output: tied
  attend_with_word: true
  use_pooled: true
  dropout: 0.2
  style_dropout: 0.1
  feature_dropout: 0.25
  word_dropout: 0.1
  label_smoothing: 0.1
  attention_loss_weight: 0.1
