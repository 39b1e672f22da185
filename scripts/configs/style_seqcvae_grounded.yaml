# The shipped preset `style_seqcvae_grounded`. `make preset MODEL=style_seqcvae_grounded` rebuilds
# it, and its detector first; see docs/training.md.
extends: style_seqcvae.yaml
start_from: style_seqcvae
grid_size: null

regions:
  detector: runs/detector/best
  count: 14
  augment: true
  glove: glove/glove.6B.100d.subset.txt

model:
  prior: sentiglove
  style_axes: 10

fit:
  epochs: 3
  learning_rate: 0.0015

search:
  diversity: 0.4
  draws: 4
  grounding: individual
  sure_attribute: 0.4
  attribute_penalty: 5
  length_penalty: 0.8
