"""Every config in scripts/configs builds its model and takes a step."""

import json
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from toys import SCRIPTS, script, tags, toy_batch, toy_concepts

from keras_stylecap import AttributeDetector, SentiAttend, StyleSeqCVAE, UsageError
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.training.config import DetectorTrainingConfig, FitSettings, TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.detector_corpus import DetectorCorpus
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.trainer import Trainer

CONFIGS = SCRIPTS / "configs"
DETECTORS = sorted(path.stem for path in CONFIGS.glob("detector*.yaml"))
CAPTIONERS = sorted(
    {path.stem for path in CONFIGS.glob("*.yaml")} - {"results", "everyday_data", *DETECTORS}
)


def assert_a_step_moves(model, config, batch):
    fit = config.fit.changed(warmup_share=0)  # Or the first step's rate is 0.
    trainer = Trainer(
        model, partial(build_optimizer, fit, 10), tf.distribute.get_strategy(), config.machine
    )
    batch = tf.nest.map_structure(tf.constant, batch | {WEIGHT: 1.0})
    assert np.isfinite(model.loss_from(trainer.train_step(batch)))
    before, after = (x.trainable_weights[-1].numpy() for x in (model, trainer.mirror))
    assert np.isfinite(after).all()
    assert (before != after).any()


@pytest.mark.parametrize("name", CAPTIONERS)
def test_a_captioners_config(name):
    config = TrainingConfig.from_yaml(CONFIGS / f"{name}.yaml")
    follows_attributes = config.regions and config.regions.augment
    settings = config.model | ({"num_attributes": 2} if follows_attributes else {})
    model = (StyleSeqCVAE if "seqcvae" in name else SentiAttend)(12, 3, 9, **settings)
    batch = toy_batch() | {"region_attributes": np.ones((2, 4, 2), "float32")}
    assert_a_step_moves(model, config, batch | (toy_concepts() if config.concepts else {}))


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detectors_config(name):
    config = DetectorTrainingConfig.from_yaml(CONFIGS / f"{name}.yaml")
    rng = np.random.default_rng(0)
    settings = config.model.changed(sampled_regions=4)
    if settings.resnet:  # The deep ones are large downloads, and take minutes to trace.
        settings = settings.changed(resnet=settings.resnet.changed(name="timm/resnet18.a1_in1k"))
    model = AttributeDetector(2, 1, **settings.model_dump())
    batch = {"boxes": [[[0.1, 0.1, 0.8, 0.9]]], "classes": [[1]], "attributes": [[[1.0]]]}
    batch = {
        key: np.array(x, "int32" if key == "classes" else "float32") for key, x in batch.items()
    }
    if config.model.resnet:
        batch |= {"image": rng.integers(256, size=(1, 64, 64, 3), dtype="uint8")}
    else:
        batch |= {"grid": rng.standard_normal((1, 14, 14, 768), "float32")}
        batch |= {"pooled": batch["grid"].mean((1, 2))}
    assert_a_step_moves(model, config, batch)


def test_the_papers_schedule_falls_to_zero_over_about_its_steps():
    fit = TrainingConfig.from_yaml(CONFIGS / "paper_seqcvae_sentiglove.yaml").fit
    assert fit.epochs_of(6_000) == 12
    rate = keras.optimizers.schedules.deserialize(
        build_optimizer(fit, 7_000).get_config()["learning_rate"]
    )
    assert [float(rate(x)) for x in (0, 35_000, 70_000)] == pytest.approx([0.015, 0.0075, 0])
    assert FitSettings(epochs=3).epochs_of(6_000) == 3


def small_model(name):
    settings = TrainingConfig.from_yaml(CONFIGS / f"{name}.yaml").model | {"hidden_dim": 8}
    return (StyleSeqCVAE if "seqcvae" in name else SentiAttend)(12, 3, 9, **settings)


def test_every_papers_config_is_greedy():
    """A beam of 1 is not: it keeps a finished caption while its one beam goes on."""
    configs = map(TrainingConfig.from_yaml, CONFIGS.glob("paper_*.yaml"))
    assert {config.search.method for config in configs} == {"greedy"}


@pytest.mark.parametrize(
    "name", ["paper_senti_attend", "paper_seqcvae_sentiment", "senti_attend", "style_seqcvae"]
)
def test_only_the_papers_configs_leave_features_raw(name):
    model, batch = small_model(name), toy_batch()
    if model.settings.model_dump().get("concept_dim"):
        batch |= toy_concepts([((5,), (7,))], len(batch["style"]))
    before = model(batch)["logits"]
    model.adapt(5 * batch["regions"] + 3, batch["pooled"])
    assert np.array_equal(model(batch)["logits"], before) == name.startswith("paper")


@pytest.mark.parametrize(("name", "limit"), [("paper_senti_attend", 0.5), ("senti_attend", 0.1)])
def test_how_far_from_zero_embeddings_start(name, limit):
    model = small_model(name)
    for table in (model.word_embedding, model.e1, model.e2):
        assert 0.7 * limit < np.abs(table.embeddings.numpy()).max() <= limit


@pytest.mark.parametrize("name", ["paper_seqcvae_sentiment", "style_seqcvae"])
def test_only_the_papers_weight_decay_reaches_biases(name):
    fit = TrainingConfig.from_yaml(CONFIGS / f"{name}.yaml").fit.changed(warmup_share=0)
    kernel, bias = (keras.Variable([1.0], name=x) for x in ("kernel", "bias"))
    build_optimizer(fit, 10).apply([tf.zeros(1)] * 2, [kernel, bias])
    assert kernel.numpy() < 1
    assert bias.numpy() == (kernel.numpy() if name.startswith("paper") else 1)


def test_the_papers_context_is_dropped_out_once():
    """With one region and an output layer that copies the context, logits show the dropout."""
    paper = TrainingConfig.from_yaml(CONFIGS / "paper_senti_attend_no_e2_l2.yaml").model
    batch = toy_batch() | {"regions": np.ones((2, 1, 40), "float32")}
    for changes, kept in (({}, 2), ({"output_context_dropout": True}, 4)):
        model = SentiAttend(40, 3, 40, **paper | changes, hidden_dim=8)
        model.word_head.kernel.assign(np.eye(48, 40, -8))
        assert np.unique(model(batch, training=True)["logits"]).tolist() == [0, kept]


def test_a_config_changes_the_one_that_it_extends(tmp_path):
    fit = TrainingConfig.from_yaml(CONFIGS / "paper_attend.yaml").fit
    assert (fit.batch_size, fit.epochs) == (100, 30)
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    (tmp_path / "b.yaml").write_text("extends: ./a.yaml")
    with pytest.raises(UsageError, match="extends itself"):
        TrainingConfig.from_yaml(tmp_path / "a.yaml")


@pytest.fixture
def downloads(tmp_path, toy_encoder):
    """Four photos in the official layout. SentiCap has 2 to 4, and COCO's train split has all."""
    splits, images = {2: "train", 3: "val", 4: "test"}, []
    for folder in ("annotations", "train2014", "val2014"):
        (tmp_path / folder).mkdir()
    for photo in range(1, 5):
        for file in (f"train2014/{photo:012}.jpg", f"val2014/COCO_val2014_{photo:012}.jpg"):
            Image.new("RGB", (32, 32), (60 * photo, 0, 0)).save(tmp_path / file)
        images.append({"id": photo, "file_name": f"{photo:012}.jpg", "width": 32, "height": 32})
    notes = [
        {"image_id": x, "caption": "a dog", "bbox": [0, 0, 9, 9], "category_id": 1}
        for x in range(1, 5)
    ]
    notes = [note | {"id": index} for index, note in enumerate(notes * 5)]
    coco = {"images": images, "annotations": notes, "categories": [{"id": 1, "name": "dog"}]}
    (tmp_path / "annotations/captions_train2014.json").write_text(json.dumps(coco))
    sentences = [{"raw": "a nice dog", "sentiment": 1}] * 5
    images = [
        {"filename": f"COCO_val2014_{x:012}.jpg", "split": split, "sentences": sentences}
        for x, split in splits.items()
    ]
    (tmp_path / "senticap_dataset.json").write_text(json.dumps({"images": images}))
    return tmp_path


@pytest.mark.slow
def test_the_papers_recipe_leaves_out_senticaps_photos_and_chooses_by_meteor(downloads, java):
    changes = {
        "extends": str(CONFIGS / "paper_senti_attend.yaml"),
        "encoder": {"name": "google/siglip2-base-patch16-224"},
        "model": {"hidden_dim": 16, "word_dim": 8, "style_dim": 4, "attention_dim": 4},
        "fit": {"epochs": 1},
        "machine": {"feature_cache": str(downloads / "cache")},
    }
    result = script("train_senti_attend.py", downloads, changes, "--out", downloads / "run")
    assert "Best validation METEOR" in result.stdout
    assert {"epoch_meteor", "epoch_cider"} <= tags(downloads / "run", "validation")
    config = TrainingConfig.from_yaml(downloads / "config.yaml")
    assert {record.image_id for record in Corpus(config, downloads).train} == {1, 2}

    boxes = [
        {"format": "coco", "boxes": "annotations/captions_train2014.json", "photos": "train2014"}
    ]
    data = {"train": boxes, "validation": boxes, "leave_out": config.data.leave_out}
    detector = DetectorTrainingConfig.checked({"data": data, "machine": changes["machine"]})
    assert [int(x.photo.stem) for x in DetectorCorpus(detector, downloads).as_read[0]] == [1, 2]
