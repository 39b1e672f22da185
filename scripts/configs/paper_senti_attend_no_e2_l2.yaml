# With the embedding E1 alone.
extends: paper_senti_attend.yaml
model: {variant: no_e2_l2}
