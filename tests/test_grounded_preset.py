"""The shipped detector and grounded captioner, and explanations of all presets, on real photos."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import Captioner, Detector, UsageError
from keras_stylecap.cli.main import app
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.vision.photos import load_photo

GROUNDED = "style_seqcvae_grounded"
TABLE = AttributeTable.load()


@pytest.fixture(scope="module")
def captioner():
    return Captioner.from_preset(GROUNDED)


@pytest.fixture
def bear(data):
    [photo] = (data / "photos").glob("*000285.jpg")
    return photo


def test_detect_gives_boxes_in_the_upright_photos_pixels_and_goes_on_past_a_bad_file(
    bear, tmp_path
):
    wide = Image.new("RGB", (1200, 640), "skyblue")
    wide.paste(Image.open(bear), (600, 0))
    exif = Image.Exif()
    exif[0x0112] = 6
    wide.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    files = [str(tmp_path / "missing.jpg"), str(tmp_path / "turned.jpg")]
    result = CliRunner().invoke(app, ["detect", *files, "--format", "jsonl"])
    assert result.exit_code == 1
    failed, found = map(json.loads, result.stdout.splitlines())
    assert [failed["file"], found["file"], *failed] == [*files, "file", "error"]
    assert 10 <= len(found["regions"]) <= 100
    best = found["regions"][0]
    assert (best["label"], next(iter(best["attributes"]))) == ("bear", "brown")
    assert best["box"] == pytest.approx([600, 60, 1186, 640], abs=90)


def test_a_thing_of_no_trained_class_is_named_from_the_concepts(temple):
    detector = Detector.from_preset()
    flower = load_photo(temple.with_name("flower.jpg")).crop((130, 40, 490, 400))
    wide = Image.new("RGB", (900, 420), "dimgrey")
    wide.paste(flower, (500, 30))
    [found, *_] = (x for x in detector.detect(wide)[:3] if x.label in ("dahlia", "flower"))
    assert found.label not in detector._finder.config.classes
    assert found.box == pytest.approx([500, 30, 860, 390], abs=110)


def test_thresholds_are_settings(bear):
    lax = Detector.from_preset(score_threshold=0, attribute_threshold=0).detect(bear)
    assert 10 < len(lax) <= 100
    assert set(lax[0].attributes) == {a for a in TABLE.attributes if TABLE.fits(a, "bear")}


def test_each_caption_puts_a_detected_attribute_on_its_object(captioner, bear):
    captions = captioner.generate(bear, n=5, seed=1)
    assert len({caption.text for caption in captions}) == 5
    assert [c.score for c in captions] == sorted((c.score for c in captions), reverse=True)
    seen = captioner.explain(bear, seed=1).objects[0].attributes
    sayings = [f"{word} bear" for name in seen for (word,) in TABLE.words_for(name)]
    assert all(any(saying in caption.text for saying in sayings) for caption in captions)
    assert captioner.generate([bear], n=5, seed=1) == [captions]

    [caption] = captioner.generate(bear, include="water", avoid="brown", seed=1)
    assert ("water" in caption.text, "brown" in caption.text) == (True, False)
    [plain] = captioner.generate(bear, avoid="bear", seed=1)  # No attribute can be said.
    assert "bear" not in plain.text.split()
    with pytest.raises(UsageError, match="grounding goes with method beam"):
        captioner.generate(bear, grounding="weak", temperature=1)


@pytest.mark.parametrize("style", ["positive", "negative"])
def test_a_styled_caption_has_its_mood_and_the_attribute(captioner, bear, style):
    [caption] = captioner.generate(bear, style, seed=0)
    assert "brown bear" in caption.text
    assert set(caption.text.split()) & set(captioner._preset.config.styles[style].markers)


def test_a_photo_of_nothing_still_gets_captions(captioner):
    blank = Image.new("RGB", (64, 64), "grey")
    assert not any(region.attributes for region in captioner.explain(blank).objects)
    blank.paste("silver", (0, 0, 64, 32))  # Of one colour, it is not given to the model.
    assert len(captioner.generate(blank, n=3, seed=0)) == 3


@pytest.mark.slow
def test_a_noun_looks_at_its_object(captioner, bear):
    """The presets on a grid copy their nouns from the concepts, and do not look."""
    wide = Image.new("RGB", (1200, 640), "skyblue")
    wide.paste(Image.open(bear), (600, 0))
    explanation = captioner.explain(wide, seed=3)
    assert explanation.text == captioner.generate(wide, seed=3)[0].text
    np.testing.assert_allclose(explanation.attention.sum(axis=1), 1, atol=1e-4)
    on_the_right = [region.box[0] + region.box[2] > 1200 for region in explanation.regions]
    assert explanation.attention[explanation.words.index("bear"), on_the_right].sum() > 0.6
    assert len(explanation.looked_at) == len(explanation.words)


def test_explain_writes_one_png_and_never_over_the_photo(temple, tmp_path):
    photo = shutil.copy(temple, tmp_path / "photo.png")
    result = CliRunner().invoke(app, ["explain", str(photo), "--out", str(photo)])
    assert (result.exit_code, photo.read_bytes()) == (2, temple.read_bytes())
    result = CliRunner().invoke(app, ["explain", str(photo), "--out", str(tmp_path / "new/a.png")])
    assert result.exit_code == 0
    with Image.open(tmp_path / "new/a.png", formats=["PNG"]) as picture:
        assert picture.height > 600
        assert np.asarray(picture).std() > 30
