# With one-hot vectors in place of both embeddings.
extends: paper_senti_attend.yaml
model: {variant: no_e1_e2_l2}
