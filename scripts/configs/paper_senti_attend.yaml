# Senti-Attend as Nezami et al. (2018) trained it. It needs a GPU; see docs/reproducing.md.
# The sizes and the equations are the model's defaults.
data:
  train:
    - {format: coco, captions: annotations/captions_train2014.json, photos: train2014}
    - {format: senticap, captions: senticap_dataset.json, photos: val2014, split: train}
  validation:
    - &val {format: senticap, captions: senticap_dataset.json, photos: val2014, split: val}
  leave_out:
    - *val
    - {format: senticap, captions: senticap_dataset.json, split: test}
  max_words: 15

encoder: {name: timm/resnet152.a1_in1k, image_size: 224, resize: center_crop}
model: {standardize_features: false, embedding_init_range: 0.5, output_context_dropout: false}
choose_by: meteor
fit: {epochs: 30, batch_size: 180, learning_rate: 0.001}
search: {method: greedy, max_words: 20, enforce_style: false}
