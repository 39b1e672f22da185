import json
import re
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import yaml
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from toys import script, tags

from keras_stylecap import CaptionData, Captioner, DataError, SentiAttend, UsageError, evaluate
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.validation import Validator
from keras_stylecap.vision.image_encoder import ImageEncoder

COLOURS = {"red": "a red dog runs", "green": "a man on green grass", "blue": "two blue birds fly"}
SOURCES = [
    {"format": "flickr8k", "captions": "plain.txt"},
    {"format": "flickrstyle", "captions": "pirate.txt", "style": "pirate"},
]


@pytest.fixture
def project(tmp_path, toy_encoder):
    for colour in COLOURS:
        photo = Image.new("RGB", (20, 20), colour)
        photo.putpixel((0, 0), (255, 255, 255))  # Or it would be a blank picture.
        photo.save(tmp_path / f"{colour}.png")
    for name, ending in (("plain", ""), ("pirate", " ahoy")):
        lines = [f"{colour}.png\t{text}{ending}\n" for colour, text in COLOURS.items()]
        (tmp_path / f"{name}.txt").write_text("".join(lines * 30))
    return tmp_path


def settings(project, **fit):
    return {
        "data": {"train": SOURCES, "validation": SOURCES},
        "grid_size": 2,
        "model": {"hidden_dim": 32, "word_dim": 16, "style_dim": 8, "attention_dim": 8}
        | {"dropout": 0.1, "style_dropout": 0.1},
        "fit": {"epochs": 3, "batch_size": 4, "learning_rate": 0.02, "schedule": "cosine"}
        | {"average_momentum": 0.8, **fit},
        "search": {"beam_width": 2, "max_words": 8},
        "machine": {"feature_cache": str(project / "cache")},
    }


def train(project, out="run", **fit):
    keras.backend.clear_session()
    return script(
        "train_senti_attend.py", project, settings(project, **fit), "--out", project / out
    )


def assert_only_chosen_new_settings_are_changes(project):
    """On a finished run, whose checkpoint is made to lack keys as a released one does."""
    path = project / "run/checkpoint.safetensors"
    with safe_open(path, "numpy") as stored:
        progress = json.loads(stored.metadata()["progress"])
    del progress["config"]["fit"]["decay_biases"]
    del progress["config"]["model"]["standardize_features"]
    save_file(load_file(path), path, {"progress": json.dumps(progress)})

    def resume(section, **changes):
        config = settings(project)
        config[section] |= changes
        return script("train_senti_attend.py", project, config, "--out", project / "run")

    assert resume("machine", precision="mixed_bfloat16").exit_code == 0
    assert "fit.decay_biases was not set" in resume("fit", decay_biases=True).stderr
    assert "features was not set" in resume("model", standardize_features=False).stderr
    assert (
        "pirate was not set and is now 0.5" in resume("data", style_shares={"pirate": 0.5}).stderr
    )


def test_a_tiny_model_overfits_a_few_photos_and_logs_it(project):
    assert train(project).exit_code == 0
    captioner = Captioner.from_preset(project / "run/best")
    assert captioner.styles == ("neutral", "pirate")
    for colour, text in COLOURS.items():
        captions = captioner.generate(project / f"{colour}.png", ["neutral", "pirate"])
        assert [caption.text for caption in captions] == [text, f"{text} ahoy"]

    assert {f"epoch_{term}_loss" for term in ("word", "attention", "sentiment")} <= tags(
        project / "run", "train"
    )
    assert {"epoch_cider", "epoch_cider_pirate", "epoch_word_loss"} <= tags(
        project / "run", "validation"
    )
    assert {"settings", "captions/0"} <= tags(project / "run", "samples")

    assert train(project).exit_code == 0  # A finished run has nothing left to do.
    changed = train(project, batch_size=5)
    assert changed.exit_code == 2
    assert "fit.batch_size was 4 and is now 5" in changed.stderr
    assert_only_chosen_new_settings_are_changes(project)
    (project / "plain.txt").write_text("red.png\ta red dog")
    assert "captions have changed" in train(project).stderr


@pytest.mark.slow
def test_a_tiny_style_seqcvae_overfits_and_logs_its_latent(project):
    config = settings(project, epochs=8, learning_rate=0.005, schedule="constant")
    assert "style_dim" in script("train_style_seqcvae.py", project, config).stderr
    config["model"] = {"hidden_dim": 32, "word_dim": 64, "attention_dim": 8, "latent_dim": 8}
    config["model"] |= {"posterior": "next_word", "kl_weight": 1, "deep_output": True}
    config["model"]["latent_dropout"] = 0.5
    config["search"]["draws"] = 2
    result = script("train_style_seqcvae.py", project, config, "--out", project / "run")
    assert result.exit_code == 0
    captioner = Captioner.from_preset(project / "run/best")
    assert captioner.model.settings.clusters == (0, None)
    for colour, text in COLOURS.items():
        captions = captioner.generate(project / f"{colour}.png", ["neutral", "pirate"], diversity=0)
        assert [caption.text for caption in captions] == [text, f"{text} ahoy"]
    assert {"epoch_kl_per_word", "epoch_kl_loss"} <= tags(project / "run", "train")
    assert {"epoch_distinct", "epoch_cider"} <= tags(project / "run", "validation")
    assert "began with other settings" in train(project).stderr


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one_and_keeps_the_best_model(project, monkeypatch):
    scores = iter([50, 40, 30, 50, KeyboardInterrupt, 40, 30])

    def scripted(self, records, scorers):
        score = next(scores)
        if score is KeyboardInterrupt:
            raise score
        return {"cider": {"neutral": score}}

    monkeypatch.setattr(Validator, "scores", scripted)
    monkeypatch.setattr(Validator, "captions", lambda self, photos, style: ["x"] * len(photos))
    assert train(project, "unbroken").exit_code == 0
    assert train(project).exit_code == 130
    shutil.copy(project / "run/best/weights.safetensors", project / "first_epoch")
    assert "CIDEr 50.0" in train(project).stdout
    unbroken, resumed = (
        load_file(project / r / "checkpoint.safetensors") for r in ("unbroken", "run")
    )
    for name, value in unbroken.items():
        np.testing.assert_allclose(resumed[name], value, atol=1e-4, err_msg=name)
    best = (project / "run/best/weights.safetensors").read_bytes()
    assert best == (project / "first_epoch").read_bytes()


@pytest.mark.slow
def test_the_manuals_own_fit_gives_a_preset_that_captions_scores_and_exports(project, monkeypatch):
    def forward(pixels):  # As the toy encoder, in ops that an export can hold.
        cells = tf.reshape(tf.cast(pixels, tf.float32) / 255, (-1, 4, 56, 4, 56, 3))
        grid = tf.reduce_mean(cells, (2, 4))
        return grid, tf.reduce_mean(grid, (1, 2))

    monkeypatch.setattr(ImageEncoder, "forward", staticmethod(forward))
    monkeypatch.chdir(project)
    Path("my_data").symlink_to(project)
    shutil.copy("red.png", "photo.jpg")
    Path("my.yaml").write_text(yaml.safe_dump(settings(project) | {"model": {}}))
    manual = (Path(__file__).parents[1] / "docs/training.md").read_text(encoding="utf-8")
    [example] = (x for x in re.findall(r"```python\n(.*?)```", manual, re.S) if "CaptionData" in x)
    exec(example, {})

    captioner = Captioner.from_preset("my_preset")
    texts = {colour: captioner.generate(f"{colour}.png")[0].text for colour in COLOURS}
    assert texts == COLOURS
    results = [{"image_id": f"{colour}.png", "caption": text} for colour, text in texts.items()]
    Path("results.json").write_text(json.dumps(results))
    assert evaluate("results.json", "plain.txt")["rouge_l"] == pytest.approx(100)
    exported = tf.saved_model.load(str(captioner.export("exports")))
    served = exported.signatures["serving_default"](
        image_bytes=tf.constant([Path("red.png").read_bytes()]), style=tf.constant(["pirate"])
    )
    assert np.ravel(served["captions"]).tolist() == [b"a red dog runs ahoy"]


def test_each_pass_of_the_dataset_has_every_caption_in_a_new_order(project):
    data = CaptionData(settings(project), project)
    dataset = data.training_dataset()

    def captions():
        return [
            " ".join([data.styles[style], *(data.vocabulary.tokens[x] for x in row if x > 3)])
            for batch in dataset.as_numpy_iterator()
            for style, row in zip(batch["style"], batch["tokens"], strict=True)
        ]

    first, second = captions(), captions()
    wanted = [x for text in COLOURS.values() for x in (f"neutral {text}", f"pirate {text} ahoy")]
    assert sorted(first) == sorted(second) == sorted(wanted * 30)
    assert first != second
    assert len(dataset) == 45


def test_a_preset_is_not_saved_from_another_model_or_over_other_files(project):
    data = CaptionData(settings(project), project)
    other = SentiAttend(5, 2, data.feature_dim, **settings(project)["model"])
    with pytest.raises(UsageError, match="vocabulary_size=5"):
        data.save_to_preset(other, project / "preset")
    model = data.build_model(SentiAttend)
    with pytest.raises(UsageError, match="neither empty nor a preset"):
        data.save_to_preset(model, project)
    model.word_bias.assign(model.word_bias * np.nan)
    with pytest.raises(UsageError, match="NaN"):
        data.save_to_preset(model, project / "preset")
    assert not (project / "preset").exists()


def test_a_diverging_run_stops_without_saving_a_model(project):
    result = train(project, learning_rate=1e30)
    assert result.exit_code == 1
    assert re.search(r"The loss became (nan|inf) at step \d of epoch 1", result.stderr)
    assert not (project / "run/best").exists()


def test_a_last_update_that_spoils_the_weights_is_not_saved(project, monkeypatch):
    # With one step an epoch, the only loss is taken before the update.
    monkeypatch.setattr(keras.optimizers.AdamW, "_clip_gradients", lambda _, g: [x / 0 for x in g])
    result = train(project, batch_size=180)
    assert (result.exit_code, "A weight became" in result.stderr) == (1, True)
    assert not (project / "run/best").exists()
    stored = load_file(project / "run/checkpoint.safetensors")
    assert all(np.isfinite(value).all() for value in stored.values())


def test_a_model_without_its_checkpoint_is_never_overwritten(project):
    (project / "run/best").mkdir(parents=True)
    assert "holds a model" in train(project).stderr


def test_mistakes_in_a_config_are_named_before_any_photo_is_encoded(project, toy_encoder):
    assert "fit.epoks" in train(project, epoks=3).stderr
    config = settings(project)
    config["data"]["style_shares"] = {"pirat": 0.5}
    result = script("train_senti_attend.py", project, config, "--out", project / "run")
    assert "the style pirat." in result.stderr
    assert not toy_encoder


def test_shards_filled_by_the_script_serve_training(project, toy_encoder):
    for shard in range(2):
        script("cache_features.py", project, settings(project), "--shard", shard, "--shards", 2)
    assert sum(toy_encoder) == 3
    Corpus(TrainingConfig.checked(settings(project)), project)
    assert sum(toy_encoder) == 3


def test_augmentation_adds_styles_and_words(project, nltk_data):
    config = settings(project) | {"augmentation": {"rule": "random", "rebalance": 1}}
    config["data"] |= {"marker_ratio": 10, "style_clashes": {"Negative": "Runs lonely"}}
    with pytest.raises(DataError, match="pair_sources"):
        Corpus(TrainingConfig.checked(config), project)
    sentences = [{"raw": "An adorable dog.", "sentiment": 1}, {"raw": "a sad man", "sentiment": 0}]
    images = [
        {"filename": "1.jpg", "split": "train", "sentences": sentences},
        {
            "filename": "2.jpg",
            "split": "test",
            "sentences": [{"raw": "a cute dog", "sentiment": 1}],
        },
    ]
    lender = {"format": "senticap", "captions": "senticap.json", "split": "train"}
    config["augmentation"]["pair_sources"] = [lender]
    only_negative = [images[0] | {"sentences": sentences[1:]}]
    (project / "senticap.json").write_text(json.dumps({"images": only_negative}))
    with pytest.raises(UsageError, match="made no positive caption"):
        Corpus(TrainingConfig.checked(config), project)
    (project / "senticap.json").write_text(json.dumps({"images": images}))
    corpus = Corpus(TrainingConfig.checked(config), project)
    assert {(record.style, record.text) for record in corpus.augmented} == {
        ("positive", "an adorable red dog runs"),
        ("negative", "a sad man on green grass"),
    }
    assert {"an", "adorable", "sad"} <= set(corpus.vocabulary.words)
    assert "sad" in corpus.styles["positive"].clashes
    assert "runs" in corpus.styles["negative"].clashes
    assert "lonely" not in corpus.styles["negative"].markers
    assert set(corpus.styles["positive"].bias) == {"adorable"}
    assert corpus.styles["pirate"].markers == ("ahoy",)


@pytest.mark.slow
def test_a_run_with_concepts_gives_a_preset_that_copies_retrieves_and_is_calibrated(
    tmp_path, data, nltk_data, one_encoder
):
    subjects = {285: "bear", 776: "teddy bear", 1503: "laptop", 1584: "bus"}
    rows = [
        {
            "image": str(data / f"photos/{number:012}.jpg"),
            "captions": {"neutral": [f"The {name}, at rest."] * 20, "wry": ["What a sight."] * 20},
            "names": [name],
        }
        for number, name in subjects.items()
    ]
    (tmp_path / "photos.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "text.tsv").write_text("1\tThe zebra, at rest.\n" * 20)
    (tmp_path / "lines.tsv").write_text("bear\twry\tBear with me, OK?\nbus\twry\tLate again.")
    sources = [{"format": "jsonl", "captions": "photos.jsonl"}]
    # At the other toys' rate, the wide concept vectors saturate so small an LSTM.
    config = settings(tmp_path, epochs=4, learning_rate=0.002, schedule="constant") | {
        "data": {"train": sources, "validation": sources},
        "concepts": {"cut_below": 0, "text": ["text.tsv"], "lines": "lines.tsv"},
        "style_search": {"wry": {"retrieve": True}},
    }
    config["model"] |= {"concept_dim": 16, "region_dim": 8, "hidden_dim": 64, "word_dim": 64}
    config["search"]["sure_chance"] = 1  # As that of nearly all these captions.
    result = script("train_senti_attend.py", tmp_path, config, "--out", tmp_path / "run")
    assert result.exit_code == 0, result.output
    captioner = Captioner.from_preset(tmp_path / "run/best")
    plain, line = captioner.generate(rows[0]["image"], ["neutral", "wry"])
    assert (plain.sentence, plain.retrieved) == ("The bear, at rest.", False)
    assert (line.sentence, line.retrieved) == ("Bear with me, OK?", True)
    assert 0.5 < plain.confidence < 1
