import numpy as np
import pytest
from PIL import Image
from toys import OUR_CVAE, OURS, toy_batch, toy_cvae, toy_model
from typer.testing import CliRunner

from keras_stylecap import Captioner, DataError, StyleSeqCVAE, UsageError, finetune
from keras_stylecap.cli.main import app
from keras_stylecap.data.own_sentences import read_sentences, warn_of_limits
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.training.finetuning import fine_tuner
from keras_stylecap.training.finetuning.new_voice import with_new_voice
from keras_stylecap.vision.encoder_spec import EncoderSpec

WORDS = "dog cat runs sits red blue fast here".split()
OLD_STYLES = ["neutral", "positive", "sad"]


def preset_of(model):
    config = PresetConfig(
        model_class=type(model).__name__,
        model={"feature_dim": model.feature_dim, **model.settings.model_dump()},
        encoder=EncoderSpec(),
        grid_size=2,
        styles={style: {} for style in OLD_STYLES},
        search={"beam_width": 2, "max_words": 4, "diversity": 0},
    )
    return Preset(config, Vocabulary(WORDS), model)


@pytest.mark.parametrize(
    "make",
    [toy_model, lambda: toy_model(variant="no_e1_e2_l2", **OURS), lambda: toy_cvae(**OUR_CVAE)],
)
def test_a_new_voice_starts_as_the_old_model(make):
    old = preset_of(make())
    new = with_new_voice(old, ["arr", "dog"], ["pirate", "sad"])
    assert (new.model, new.config.taught_words) == (old.model, ("arr",))
    assert list(new.config.styles) == [*OLD_STYLES, "pirate"]
    before, after = (x(toy_batch())["logits"].numpy() for x in new.models)
    np.testing.assert_allclose(after[..., :-1], before, atol=1e-5)


def test_a_style_that_is_taught_again_leaves_its_voice(tmp_path):
    first = with_new_voice(preset_of(toy_model()), ["arr"], ["pirate", "sad"])
    first.voices[0].word_bias.assign(np.arange(13))
    second = with_new_voice(first, ["yo"], ["pirate"])
    assert second.voices[1].word_bias.numpy()[:13].tolist() == [*range(13)]
    with_new_voice(second, [], ["sad"]).save(tmp_path, "")
    voices = Preset.load(tmp_path).config.voices
    assert [(x.styles, x.words) for x in voices] == [
        (("pirate",), ("arr", "yo")),
        (("sad",), ("arr", "yo")),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_held_out_photos_leave_every_style_one_to_learn_from(seed):
    captions = [(photo, f"style {photo // 2}") for photo in range(39)]
    held_out = fine_tuner.held_out_entries(captions, seed)
    assert len(held_out) == 4
    assert len({style for photo, style in captions if photo not in held_out}) == 20
    with pytest.raises(DataError, match="Too few"):
        fine_tuner.held_out_entries(captions[::2], seed)


@pytest.fixture
def project(tmp_path, monkeypatch, toy_encoder):
    monkeypatch.setenv("HOME", str(tmp_path))  # For the feature cache.
    monkeypatch.chdir(tmp_path)
    for index in range(8):
        Image.new("RGB", (8, 8), (30 * index, 99, 0)).save(f"{index}.png")
    (tmp_path / "8.png").write_text("cut off")
    rows = "".join(f"{index}.png;Arr, a dog!;Pirate\n" for index in range(9))
    (tmp_path / "table.csv").write_text(f"Image;Caption;Style\n{rows}")
    return tmp_path


@pytest.mark.parametrize(
    "kind", ["SentiAttend", pytest.param("StyleSeqCVAE", marks=pytest.mark.slow)]
)
def test_a_new_style_is_learned_and_the_old_ones_stay(project, monkeypatch, caplog, kind):
    monkeypatch.setattr(fine_tuner, "LEARNING_RATE", 0.02)  # The toys' weights are large.
    wide = {"hidden_dim": 24, "word_dim": 12}
    model = toy_model(feature_dim=6, **wide)
    if kind == "StyleSeqCVAE":
        latent = {"latent_dim": 8, "latent_dropout": 0.35}  # As the presets have.
        model = StyleSeqCVAE(12, 3, 6, **wide, **latent, attention_dim=4, deep_output=True)
        model.word_bias.assign(np.linspace(0, 3, 12))
    preset_of(model).save(project / "base", "Its card.")
    result = CliRunner().invoke(app, "finetune table.csv --model base --out new --epochs 8")
    assert result.exit_code == 0, result.output
    assert "  yours   Arr, a dog!\n  before  " in result.stdout
    assert "  after   arr a dog\n" in result.stdout
    assert "8.png" in caplog.text
    assert (project / "new/README.md").read_text().endswith("Its card.")
    old, new = (Captioner.from_preset(name) for name in ("base", "new"))
    assert new.styles == (*OLD_STYLES, "pirate")
    photo = Image.open("3.png")
    photo.putpixel((0, 0), (255, 0, 0))  # Of one colour, it is not given to the model.
    assert new.generate(photo, OLD_STYLES, n=2) == old.generate(photo, OLD_STYLES, n=2)
    assert new.explain(photo, "pirate").words == ("arr", "a", "dog")


def test_nothing_is_overwritten_unasked(project):
    preset_of(toy_model(feature_dim=6)).save(project / "base", "")
    with pytest.raises(UsageError, match="--overwrite"):
        finetune("table.csv", model="base", out="base")
    for out in (".", "table.csv"):
        with pytest.raises(UsageError, match="is no model"):
            finetune("table.csv", model="base", out=out, overwrite=True)
    before = {file: file.read_bytes() for file in (project / "base").iterdir()}
    (project / "few.csv").write_text("image,caption\n0.png,a dog\n8.png,a cat")
    with pytest.raises(DataError, match="Too few photos"):
        finetune("few.csv", model="base", out="base", overwrite=True)
    assert {file: file.read_bytes() for file in (project / "base").iterdir()} == before


def test_a_model_that_ignores_styles_is_taught_one_at_a_time(project):
    preset_of(toy_model(feature_dim=6, variant="attend")).save(project / "base", "")
    (project / "two.csv").write_text("image,caption,style\n0.png,a dog,sad\n1.png,a cat,neutral")
    with pytest.raises(UsageError, match="cannot learn neutral, sad at once"):
        finetune("two.csv", model="base", out="new")


def test_sentences_are_read_as_people_list_them(tmp_path, caplog):
    clean = [f"Meet mug number {x}, drop-dead lovely!" for x in range(12)]
    typed = [f"{i + 1}. {x}" if i % 2 else f'- "{x}"  ' for i, x in enumerate(clean)]
    (tmp_path / "a.TXT").write_text("\r\n\r\n".join([*typed, typed[0], "---"]), "utf-8-sig")
    assert read_sentences(tmp_path / "a.TXT") == clean
    assert "Every caption starts with 'meet mug number'" in caplog.text
    warn_of_limits(clean)
    assert "--no-default-bans: dead." in caplog.text
    (tmp_path / "table.txt").write_text("image\tcaption\na.jpg\ta mug")
    assert read_sentences(tmp_path / "table.txt") == []
    (tmp_path / "few.txt").write_text(" ".join(clean))
    with pytest.raises(DataError, match="1 different sentences, one a line"):
        read_sentences(tmp_path / "few.txt")
    with pytest.raises(UsageError, match="add --style"):
        finetune(tmp_path / "a.TXT", out=tmp_path / "new")
