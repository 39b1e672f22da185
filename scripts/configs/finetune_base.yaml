# A small model that has seen neutral captions alone, for scripts/report_finetune.py.
extends: ablation.yaml
data:
  train:
    - format: flickr8k
      captions: flickr8k/Flickr8k.token.txt
      photos: flickr8k/images
      only: flickr8k/Flickr_8k.trainImages.txt
  style_shares: {neutral: 1}
model: {output: tied, attend_with_word: true, label_smoothing: 0.1, attention_loss_weight: 0.1}
search: {method: beam, length_penalty: 0.85, repetition_penalty: 2, enforce_style: true}
