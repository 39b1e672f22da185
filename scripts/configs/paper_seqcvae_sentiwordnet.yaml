# For COCO, with captions and a prior that follow the detected attributes.
extends: paper_seqcvae_sentiment.yaml
data:
  validation:
    - &val {format: karpathy, captions: dataset_coco.json, split: val}
  leave_out:
    - *val
    - {format: karpathy, captions: dataset_coco.json, split: test}
    - {format: senticap, captions: senticap_dataset.json, split: val}
    - {format: senticap, captions: senticap_dataset.json, split: test}
augmentation: null
regions: {augment: true}
model: {prior: sentiwordnet}
