# The baseline that is told no style.
extends: paper_senti_attend.yaml
model: {variant: attend, hidden_dim: 1024}
fit: {batch_size: 100}
