# The held-out data behind docs/results.md.
flickr8k_test:
  format: flickr8k
  captions: flickr8k/Flickr8k.token.txt
  photos: flickr8k/images
  only: flickr8k/Flickr_8k.testImages.txt
flickr8k_train:  # For novelty and fine-tuning.
  format: flickr8k
  captions: flickr8k/Flickr8k.token.txt
  photos: flickr8k/images
  only: flickr8k/Flickr_8k.trainImages.txt
senticap_test: {format: senticap, captions: senticap/senticap_dataset.json, split: test}
coco_val:
  format: coco
  captions: coco/captions_val.json
  photos: coco/images
flickrstyle_dev:
  - format: flickrstyle
    style: romantic
    captions: flickrstyle/romantic.tsv
    photos: flickr8k/images
    only: flickr8k/Flickr_8k.devImages.txt
  - format: flickrstyle
    style: humorous
    captions: flickrstyle/humorous.tsv
    photos: flickr8k/images
    only: flickr8k/Flickr_8k.devImages.txt
boxes:
  coco_val: {format: coco, boxes: coco/instances_val.json, photos: coco/images}
  entities_test: {format: entities, boxes: flickr8k/entities_test.json, photos: flickr8k/images}
  benchmark_words: >-
    young little large small big smiling wet fluffy colorful snowy rocky grassy shirtless wooden
    striped tall dark shallow blond bright red blue green yellow black white brown pink orange purple
