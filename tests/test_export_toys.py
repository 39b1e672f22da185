"""Exports of models that users train themselves, and how a version comes to be."""

import numpy as np
import pytest
import tensorflow as tf
from exports import assert_same, export, rows_of
from photo_files import saved
from toy_presets import CONFIG, toy_captioner, toy_preset
from toys import toy_cvae, toy_model

from benchmarks.serving_loader import Loader
from keras_stylecap import Captioner, Detector, ServerError, UsageError
from keras_stylecap.presets.config import find_preset
from keras_stylecap.serving import saved_model
from keras_stylecap.serving.protocol import XLA_FLAG
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.region_finder import RegionFinder

VOCABULARY = Vocabulary("a dog car snow in the red wet muddy".split())


@pytest.fixture(autouse=True)
def graph_encoder(monkeypatch, no_text_vectors):
    def forward(pixels):
        cells = tf.reduce_mean(
            tf.reshape(tf.cast(pixels, tf.float32), (-1, 4, 56, 4, 56, 3)), (2, 4)
        )
        grid = tf.concat([tf.sin(cells / scale) for scale in (20, 50, 150)], -1)
        return grid, tf.reduce_mean(grid, (1, 2))

    monkeypatch.setattr(ImageEncoder, "forward", staticmethod(forward))


@pytest.fixture
def files(temple):
    photo = load_photo(temple).resize((300, 200))
    return [saved(photo, "PNG"), saved(photo.rotate(90, expand=True), "JPEG")]


@pytest.mark.slow
def test_an_xla_export_needs_the_servers_flag_and_gives_the_same(loader_program, files, tmp_path):
    model = toy_cvae(len(VOCABULARY))
    settings = {"feature_dim": 9, **model.settings.model_dump(mode="json")}
    search = CONFIG["search"] | {"diversity": 1, "draws": 3}
    toy_preset(model, VOCABULARY, model=settings, search=search).save(tmp_path / "my run/best", "")
    result = export(
        "--model", tmp_path / "my run/best", "--out", tmp_path / "out", "--xla", "-n", 2
    )
    assert "MODEL_NAME=my_run" in result.stderr
    assert XLA_FLAG in result.stderr
    captioner = Captioner.from_preset(tmp_path / "my run/best")
    rows = {"image_bytes": files, "style": ["wry", "glad"], "seed": [3, 4]}
    with Loader(loader_program, tmp_path / "out/1", xla=True) as loader:
        found = rows_of(loader, "sample", rows)
        [both] = rows_of(loader, "styles", {"image_bytes": files[:1], "styles": ["wry,glad"]})
    assert both["captions"][:2] == [
        x.text for x in captioner.generate(files[0], ["wry", "glad"], seed=0)
    ]
    for row, file, style, seed in zip(found, *rows.values(), strict=True):
        assert_same(row, captioner.generate(file, style, n=2, seed=seed))
    with (
        Loader(loader_program, tmp_path / "out/1") as stock,
        pytest.raises(ServerError, match="XLA"),
    ):
        stock.predict("sample", rows)


@pytest.mark.slow
def test_a_resnet_detector_grounds_several_objects(loader_program, files, tmp_path):
    resnet = {"name": "timm/resnet18.a1_in1k", "short_side": 64, "long_side": 90}
    settings = {"resnet": resnet, "anchor_sizes": [32, 48], "test_proposals": [32, 8]}
    settings |= {"crop_size": 2, "max_regions": 4, "min_regions": 0, "score_threshold": 0.05}
    detector = DetectorConfig(
        table=DetectorConfig.load(find_preset("style_seqcvae_grounded")).table,
        encoder=None,
        model=settings | {"attribute_threshold": 0},
        classes=("dog", "car"),
        attributes=("muddy", "red", "wet"),
    )
    model = toy_model(len(VOCABULARY), feature_dim=512)
    finder = RegionFinder(detector)
    captioner = toy_captioner(
        model,
        VOCABULARY,
        finder,
        encoder=None,
        regions={"source": "detector", "count": 3},
        search=CONFIG["search"] | {"grounding": "several"},
    )
    with Loader(loader_program, captioner.export(tmp_path, n=1)) as loader:
        rows = rows_of(loader, "serving_default", {"image_bytes": files, "style": ["wry"] * 2})
        [found] = rows_of(loader, "detect", {"image_bytes": files[:1]})
    expected = Detector(finder).detect(files[0])
    assert [label for label in found["labels"] if label] == [x.label for x in expected] != []
    assert found["boxes"][0] == pytest.approx(expected[0].box, abs=0.5)
    for row, file in zip(rows, files, strict=True):
        assert_same(row, captioner.generate(file, "wry"))
        assert np.isin(row["captions"].split(), detector.attributes).any()


def test_a_version_appears_only_when_it_is_whole(tmp_path, monkeypatch):
    captioner = toy_captioner(toy_model(len(VOCABULARY)), VOCABULARY, search={"method": "greedy"})
    for name in ("2", "010", "notes"):
        (tmp_path / name).mkdir()
    before, write_warmup = set(tmp_path.iterdir()), saved_model.write_warmup

    def last_step(scratch, *parts):
        assert set(tmp_path.iterdir()) - before == {scratch}
        assert not scratch.name.isdecimal()
        write_warmup(scratch, *parts)

    monkeypatch.setattr(saved_model, "write_warmup", last_step)
    version = captioner.export(tmp_path)
    assert set(tmp_path.iterdir()) == before | {tmp_path / "11"}
    assert (version / "assets.extra/tf_serving_warmup_requests").exists()

    assert not tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]

    def disk_is_full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(saved_model.Signatures, "traced", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        captioner.export(tmp_path)
    assert set(tmp_path.iterdir()) == before | {version}


def test_a_model_of_imported_features_is_refused(tmp_path):
    regions = {"source": "imported", "count": 3}
    captioner = toy_captioner(toy_model(len(VOCABULARY)), VOCABULARY, encoder=None, regions=regions)
    with pytest.raises(UsageError, match="cannot read a photo"):
        captioner.export(tmp_path / "out")
    assert not list(tmp_path.iterdir())
