# Without the sentiment loss.
extends: paper_senti_attend.yaml
model: {variant: no_l2}
