"""The shipped preset, on real photos."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from keras_stylecap import Captioner, DataError, PhotoError, UsageError
from keras_stylecap.presets.config import FORMAT_VERSION, PresetConfig, find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.presets.request import Request
from keras_stylecap.text.lexicon import Lexicon


@pytest.fixture(scope="module")
def captioner():
    return Captioner.from_preset("senti_attend")


@pytest.fixture(scope="module")
def varied():
    return Captioner.from_preset("style_seqcvae")


@pytest.mark.parametrize(
    ("number", "nouns"),
    [
        (285, "bear"),
        (776, "teddy stuffed"),
        (1503, "laptop computer computers keyboard"),
        (1584, "bus"),
    ],
)
def test_the_preset_names_what_is_in_a_real_photo(captioner, data, number, nouns):
    for caption in captioner.generate(data / f"photos/{number:012}.jpg", captioner.styles):
        assert set(caption.text.split()) & set(nouns.split()), caption


def test_style_seqcvae_gives_ten_different_true_captions(varied, data):
    captions = varied.generate(data / "photos/000000000285.jpg", "positive", n=10, seed=0)
    assert len({caption.text for caption in captions}) == 10
    assert sum("bear" in caption.text for caption in captions) >= 8


def test_a_seed_repeats_the_latents_and_strength_zero_is_neutral(varied, temple):
    def texts(style=None, **options):
        captions = varied.generate(temple, style, n=5, **options)
        assert captions == sorted(captions, key=lambda caption: -caption.score)
        return [caption.text for caption in captions]

    first = texts(seed=1)
    assert len(set(first)) == 5
    assert texts(seed=1) == first == texts("negative", strength=0, seed=1)
    assert texts(seed=2) != first != texts(seed=1, diversity=2)
    assert texts("negative", seed=1) != first


@pytest.mark.parametrize("model", ["captioner", "varied"])
def test_every_caption_keeps_the_constraints(request, model, temple):
    asked = {"include": ["Tall Building", "lake|river", "pizza"], "at_least": 2, "avoid": "the"}
    captions = request.getfixturevalue(model).generate(temple, n=3, seed=0, **asked)
    assert len(captions) == 3
    for text in (f" {caption.text} " for caption in captions):
        found = [" tall building " in text, " lake " in text or " river " in text, "pizza" in text]
        assert sum(found) >= 2
        assert " the " not in text


def test_a_choice_that_the_style_forbids_changes_nothing(captioner, temple):
    def generate(choices):
        return captioner.generate(temple, "negative", include=choices, max_words=8)

    assert generate("cute|slice of pizza") == generate("slice of pizza")


def test_a_photo_with_no_caption_under_the_constraints_fails(captioner, temple):
    with pytest.raises(PhotoError, match=r"china\.jpg that keeps the constraints"):
        captioner.generate(temple, include="dog dog")


def test_five_styles_give_five_captions_with_the_right_adjectives(captioner, temple):
    captions = {c.style: set(c.text.split()) for c in captioner.generate(temple, captioner.styles)}
    assert set(captions) == {"neutral", "positive", "negative", "romantic", "humorous"}
    assert captions["neutral"] & {"building", "tower", "pagoda", "temple", "palace"}
    # The preset adds the adjectives of its written captions to the lexicon's.
    styles, adjectives = captioner._preset.config.styles, Lexicon.load().styles
    for own, other in (("positive", "negative"), ("negative", "positive")):
        assert captions[own] & set(styles[own].markers)
        assert not captions[own] & (set(adjectives[other]) - set(styles[own].markers))


def test_every_kind_of_input_gives_the_same_caption(captioner, temple):
    with Image.open(temple) as image:
        forms = [str(temple), temple.read_bytes(), image, np.asarray(image)]
        assert (
            captioner.generate(forms, " Positive") == [captioner.generate(temple, "positive")] * 4
        )


@pytest.mark.parametrize("method", ["beam", "sample"])
def test_n_captions_are_different_and_best_first(captioner, temple, method):
    captions = captioner.generate(temple, n=8, method=method, seed=1)
    assert len({caption.text for caption in captions}) == 8
    assert captions == sorted(captions, key=lambda caption: -caption.score)


@pytest.mark.slow
def test_a_seed_gives_one_result_whatever_else_is_asked(captioner, temple):
    options = {"n": 8, "temperature": 1.0}
    alone = captioner.generate(temple, "humorous", seed=7, **options)
    photos = [temple.with_name("flower.jpg"), temple]
    assert captioner.generate(photos, ["neutral", "humorous"], seed=7, **options)[1][8:] == alone
    assert captioner.generate(temple, "humorous", seed=8, **options) != alone


def test_finding_fewer_than_asked_for_is_reported(captioner, temple, caplog):
    assert len(captioner.generate(temple, n=8, top_p=1e-6)) == 1
    assert "only 1 of 8" in caplog.text


def test_an_unreadable_photo_is_named_and_the_rest_are_captioned(captioner, temple):
    with pytest.raises(PhotoError, match=r"(?s)missing\.jpg.*photos\[2\]") as caught:
        captioner.generate(["missing.jpg", temple, b"junk"])
    assert caught.value.results[1] == captioner.generate(temple)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "sarcastic"}, "neutral, .*positive"),
        ({"style": []}, "styles"),
        ({"n": 0}, "n: "),
        ({"n": 101}, "100"),
        ({"seed": -1}, "seed"),
        ({"temperature": float("nan")}, "temperature"),
        ({"method": "greedy", "n": 2}, "one caption"),
        ({"method": "beam", "top_p": 0.5}, "top_p"),
        ({"diversity": 1}, "style_seqcvae"),
        ({"strength": 1.5}, "strength"),
        ({"include": "dog", "temperature": 1}, "include goes with method beam"),
        ({"include": ["red shirt", "green grass"], "max_words": 3}, "needs 4 words"),
        ({"include": "happy", "style": "negative"}, "No negative caption can have 'happy'"),
    ],
)
def test_bad_options_are_refused_before_any_photo_is_read(captioner, options, message):
    with pytest.raises(UsageError, match=message):
        captioner.generate("missing.jpg", **options)


def test_words_that_the_ban_list_keeps_apart_are_refused(varied):
    with pytest.raises(UsageError, match="keep all these constraints"):
        varied.generate("missing.jpg", include=["boy", "date"])


def test_a_ban_list_keeps_its_words_out(captioner, temple):
    words = set(captioner.generate(temple)[0].text.split())
    [caption] = Captioner.from_preset(ban_list=words).generate(temple)
    assert words.isdisjoint(caption.text.split())


def test_a_preset_of_format_1_gives_the_captions_that_it_gave():
    """Commit 3d77bf9 wrote the preset, and its captions of a photo of these two colours."""
    folder = Path(__file__).parent / "stored/preset_v1"
    assert PresetConfig.load(folder).format_version == 1
    photo = Image.new("RGB", (224, 224), "skyblue")
    photo.paste("green", (0, 150, 224, 224))
    captioner = Captioner.from_preset(folder)
    found = [[x.text, x.score] for x in captioner.generate(photo, captioner.styles)]
    expected = json.loads((folder / "captions.json").read_text())
    assert found == [[text, pytest.approx(score, abs=2e-3)] for text, score in expected]


@pytest.mark.parametrize("name", ["senti_attend", "style_seqcvae", "style_seqcvae_grounded"])
def test_a_shipped_preset_is_small_and_survives_a_round_trip(tmp_path, name):
    folder = find_preset(name)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 30e6
    preset = Preset.load(folder)
    preset.save(tmp_path, (folder / "README.md").read_text())
    assert PresetConfig.load(tmp_path) == preset.config.changed(format_version=FORMAT_VERSION)
    for file in ("vocabulary.txt", *(path.name for path in folder.glob("*.safetensors"))):
        assert (tmp_path / file).read_bytes() == (folder / file).read_bytes()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda old: old[:5000], "damaged"),
        ("vocabulary.txt", lambda old: old + b"extra-word\n", "does not fit"),
        ("config.json", lambda old: old[:-9], "damaged"),
        ("config.json", lambda old: json.dumps({"format_version": 9}).encode(), "version 9"),
    ],
)
def test_a_damaged_or_newer_preset_names_the_cause(tmp_path, name, damage, message):
    folder = shutil.copytree(find_preset("senti_attend"), tmp_path / "copy")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(DataError, match=message):
        Captioner.from_preset(folder)


def test_a_callers_option_beats_a_styles_and_a_styles_beats_the_presets():
    config = PresetConfig.load(find_preset("senti_attend")).changed(
        search={"guidance": 0.1}, style_search={"humorous": {"guidance": 0.7}}
    )

    def guidance(**options):
        request = Request.of(config, ["neutral", "Humorous"], 1, None, **options)
        return [style.search.guidance for style in request.styles.values()]

    assert guidance() == [0.1, 0.7]
    assert guidance(guidance=0) == [0, 0]
