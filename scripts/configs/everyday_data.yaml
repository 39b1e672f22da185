# What the shipped presets share: their data, their schedule and their search.
data:
  train:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
    - {format: coco, captions: coco/captions_train.json, photos: coco/images}
    - {format: jsonl, captions: everyday/train.jsonl}
    - {format: jsonl, captions: everyday/coco_flickr8k_train.jsonl}
  validation:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.devImages.txt
      every: 4
    # This half calibrates the confidence. The other is for the reported figures.
    - {format: jsonl, captions: everyday/dev.jsonl, every: 2}
  min_word_count: 7
  max_words: 20
  marker_ratio: 6
  style_shares: {neutral: 0.75, positive: 0.6, negative: 0.6, romantic: 0.4, humorous: 0.4}

augmentation:
  rule: photo
  rebalance: 0.4
  pair_sources:
    - {format: senticap, captions: senticap/senticap_dataset.json, split: train}

concepts:
  cut_below: 0.15
  text: [text/coco.tsv, text/nocaps.tsv, text/xm3600_en.tsv]
  text_share: 0.1
  lines: concept_lines.tsv
  line_edits: scripts/configs/lines

fit:
  epochs: 10
  batch_size: 96
  learning_rate: 0.0025
  schedule: cosine
  weight_decay: 0.1
  clip_norm: 10
  average_momentum: 0.995

search:
  beam_width: 5
  length_penalty: 0.6
  repetition_penalty: 5
  evidence_weight: 2
  collocation_weight: 1
  sure_chance: 0.4
  min_words: 6
style_search:
  romantic: {retrieve: true, evidence_weight: 0.5}
  humorous: {retrieve: true, evidence_weight: 0.5}
