"""The fit scripts, from a user's own boxes and features to captions."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from toys import SCRIPTS, bottom_up_row, script, tags
from typer.testing import CliRunner

from keras_stylecap import Captioner, DataError, Detector, UsageError, read_bottom_up
from keras_stylecap.cli.main import app
from keras_stylecap.models.detector.attribute_detector import LOSS_TERMS
from keras_stylecap.text.attribute_vectors import sentiment_score
from keras_stylecap.training.config import DetectorTrainingConfig, TrainingConfig
from keras_stylecap.training.detector_corpus import DetectorCorpus

THINGS = {
    "red": ("dog", "muddy", [0, 0, 40, 20]),
    "blue": ("dog", "fluffy", [40, 20, 80, 40]),
    "green": ("car", "green", [20, 0, 80, 30]),
}
CAPTIONS = [{"format": "flickr8k", "captions": "captions.txt"}]


@pytest.fixture
def project(tmp_path, toy_encoder):
    photos, lines = [], []
    for colour, (label, attribute, box) in THINGS.items():
        photo = Image.new("RGB", (80, 40), "white")
        photo.paste(colour, box)
        photo.save(tmp_path / f"{colour}.png")
        region = {"box": box, "label": label, "attributes": [attribute]}
        photos.append({"file": f"{colour}.png", "regions": [region]})
        lines.append(f"{colour}.png\ta {label} in the snow\n")
    (tmp_path / "boxes.json").write_text(json.dumps(photos * 20))
    (tmp_path / "captions.txt").write_text("".join(lines * 20))
    return tmp_path


def train_detector(project):
    source = {"format": "plain", "boxes": "boxes.json"}
    config = {
        "data": {"train": [source], "validation": [source | {"first": 3}], "max_boxes": 2},
        "model": {"grid": {"cell_dim": 16, "map_dim": 8, "head_dim": 32}, "crop_size": 2}
        | {"anchor_sizes": [32, 48], "sampled_regions": 16, "attribute_weight": 3},
        "fit": {"epochs": 6, "batch_size": 2, "learning_rate": 0.01, "schedule": "cosine"},
        "machine": {"feature_cache": str(project / "cache")},
    }
    return script("train_detector.py", project, config, "--out", project / "detector")


def train_captioner(project, regions, prior, **more):
    config = {
        "data": {"train": CAPTIONS, "validation": CAPTIONS},
        "regions": regions,
        "model": {"hidden_dim": 32, "word_dim": 16, "attention_dim": 8, "latent_dim": 4}
        | {"prior": prior, "deep_output": True},
        "fit": {"epochs": 4, "batch_size": 2, "learning_rate": 0.02, "schedule": "cosine"},
        "search": {"beam_width": 2, "max_words": 8, "diversity": 0, **more},
        "machine": {"feature_cache": str(project / "cache")},
    }
    return script("train_style_seqcvae.py", project, config, "--out", project / "run")


@pytest.mark.slow
def test_from_boxes_to_a_detector_to_grounded_captions(project, data):
    assert train_detector(project).exit_code == 0
    run = project / "detector"
    assert tags(run, "train") >= {f"epoch_{name}" for name in LOSS_TERMS}
    assert tags(run, "validation") >= {"epoch_box_ap", "epoch_box_ap50", "epoch_attribute_map"}
    assert "boxes/0" in tags(run, "samples")
    detector = Detector.from_preset(run / "best")
    for colour, (label, attribute, box) in THINGS.items():
        best = detector.detect(project / f"{colour}.png")[0]
        assert (best.label, list(best.attributes)) == (label, [attribute])
        assert best.box == pytest.approx(box, abs=12)

    regions = {"detector": str(run / "best"), "count": 4, "augment": True}
    assert train_captioner(project, regions, "sentiwordnet", grounding="weak").exit_code == 0
    assert "a muddy dog in the snow" in (project / "run/augmented.jsonl").read_text()
    (project / "boxes.json").write_text((project / "boxes.json").read_text().replace("car", "bus"))
    assert "boxes have changed" in train_detector(project).output
    shutil.rmtree(run)  # The preset has its own copy of the detector.
    captioner = Captioner.from_preset(project / "run/best")
    scores = [sentiment_score(name) for name in ("fluffy", "green", "muddy")]
    np.testing.assert_allclose(captioner.model.prior.table[:, 0], scores, atol=1e-3)
    for colour, (label, attribute, _) in THINGS.items():
        [caption] = captioner.generate(project / f"{colour}.png")
        assert caption.text == f"a {attribute} {label} in the snow"

    # With no region at all, there is still a caption, and a picture.
    stored = project / "run/best/detector.json"
    config = json.loads(stored.read_text())
    config["model"] |= {"min_regions": 0, "score_threshold": 1}
    stored.write_text(json.dumps(config))
    explanation = Captioner.from_preset(project / "run/best").explain(project / "red.png")
    assert (explanation.regions, explanation.words[-1]) == ((), "snow")
    assert explanation.picture().width > 600
    stored.write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(DataError, match="Upgrade"):
        Detector.from_preset(project / "run/best")
    stored.write_text(json.dumps(config | {"classes": ["dog"]}))
    with pytest.raises(DataError, match="damaged"):
        Detector.from_preset(project / "run/best")


def test_a_set_denies_only_the_attributes_it_uses_and_a_person_has_no_colour(project):
    region = {"box": [0, 0, 9, 9], "label": "person", "attributes": ["young", "white"]}
    (project / "people.json").write_text(json.dumps([{"file": "red.png", "regions": [region]}]))
    sources = [{"format": "plain", "boxes": x, "first": 2} for x in ("boxes.json", "people.json")]
    config = {
        "data": {"train": sources, "validation": sources},
        "machine": {"feature_cache": project / "cache"},
    }
    corpus = DetectorCorpus(DetectorTrainingConfig.checked(config), project)
    assert corpus.detector.attributes == ("fluffy", "muddy", "young")
    votes = corpus.training_batches().labels["attributes"][:, 0]
    assert votes.tolist() == [[0, 1, -1], [1, 0, -1], [-1, -1, 1]]


@pytest.mark.slow
def test_a_model_of_imported_features_captions_them_and_refuses_a_photo(project, temple):
    rows = [bottom_up_row(name, np.tile(np.eye(6)[i], (2 + i, 1))) for i, name in enumerate(THINGS)]
    (project / "features.tsv").write_text("\n".join(rows))
    for photo in project.glob("*.png"):
        photo.unlink()
    regions = {"imported": ["features.tsv"], "count": 3}
    assert "regions.detector" in train_captioner(project, regions, "sentiglove").output
    assert train_captioner(project, regions, "standard").exit_code == 0
    captioner = Captioner.from_preset(project / "run/best")
    features = dict(read_bottom_up(project / "features.tsv"))
    captions = captioner.generate([features["red"], features["green"]])
    assert [caption.text for [caption] in captions] == ["a dog in the snow", "a car in the snow"]
    with pytest.raises(UsageError, match="trained on imported"):
        captioner.generate(temple)
    result = CliRunner().invoke(app, ["caption", str(temple), "--model", str(project / "run/best")])
    assert (result.exit_code, "trained on imported" in result.output) == (2, True)
    with pytest.raises(UsageError, match="takes photos"):
        Captioner.from_preset("senti_attend").generate(features["red"])


def test_the_shipped_configs_are_valid():
    paths = sorted((SCRIPTS / "configs").glob("detector*.yaml"))
    _, overfit, paper = map(DetectorTrainingConfig.from_yaml, paths)
    assert (paper.model.resnet.short_side, paper.fit.optimizer) == (600, "sgd")
    assert overfit.data.train == overfit.data.validation
    grounded = TrainingConfig.from_yaml(SCRIPTS / "configs/style_seqcvae_grounded.yaml")
    assert grounded.regions.augment
    with pytest.raises(UsageError, match="takes the place of"):
        TrainingConfig.checked(grounded.model_dump() | {"grid_size": 7})
