# `senti_attend`, from the sources alone whose stated licence allows commercial use. Its model card
# lists them, and what this does not settle. docs/results.md has the scores.
extends: senti_attend.yaml

data:
  train:
    - format: jsonl
      captions: everyday/train.jsonl
      folders: &commercial [nips17, caltech101, clothing, howtocook, basedcooking, vendure, cats]
  validation:
    - {format: jsonl, captions: everyday/dev.jsonl, every: 2, folders: *commercial}
  min_word_count: 3
  style_shares: {neutral: 1, positive: 0.7, negative: 0.7, romantic: 0.5, humorous: 0.5}

augmentation:
  pair_sources: []

concepts:
  text: [text/coco.tsv, text/xm3600_en.tsv]
  text_share: 0.2

fit:
  epochs: 12
