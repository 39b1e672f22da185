import numpy as np
import pytest
from PIL import Image
from toys import OUR_CVAE, OURS, log_softmax, toy_batch, toy_cvae, toy_model
from typer.testing import CliRunner

from keras_stylecap import Captioner, DataError, StyleSeqCVAE, UsageError, finetune
from keras_stylecap.cli.main import app
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.training.finetuning import fine_tuner
from keras_stylecap.training.finetuning.distillation_model import DistillationModel
from keras_stylecap.training.finetuning.extend_preset import extend_preset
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
def test_growing_leaves_the_old_words_logits_as_they_were(make):
    old = preset_of(make())
    new = extend_preset(old, ["arr", "dog"], ["pirate", "sad"])
    assert new.vocabulary.words == (*WORDS, "arr")
    assert list(new.config.styles) == [*OLD_STYLES, "pirate"]
    before, after = (x.model(toy_batch())["logits"].numpy() for x in (old, new))
    np.testing.assert_allclose(after[..., :-1], before, atol=1e-5)


def test_rehearsal_adds_the_kl_divergence_from_the_teacher():
    model, teacher = (toy_model(seed=seed, dropout=0, style_dropout=0) for seed in (0, 1))
    batch, distillation = toy_batch(), DistillationModel(model, teacher)
    ours, theirs = (log_softmax(x(batch)["logits"].numpy()) for x in (model, teacher))
    kl = (np.exp(theirs) * (theirs - ours)).sum(-1)
    alone = distillation({"new": batch}, training=True)
    both = distillation({"new": batch, "replayed": batch}, training=True)
    assert float(both - alone) == pytest.approx((kl[0].sum() + kl[1, :2].sum()) / 2, rel=1e-4)
    assert len(distillation.trainable_weights) == len(model.trainable_weights)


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
        model = StyleSeqCVAE(12, 3, 6, **wide, attention_dim=4, latent_dim=8, deep_output=True)
        model.word_bias.assign(np.linspace(0, 3, 12))
    preset_of(model).save(project / "base", "Its card.")
    result = CliRunner().invoke(app, "finetune table.csv --model base --out new --epochs 8")
    assert result.exit_code == 0, result.output
    assert "  yours   Arr, a dog!\n  before  " in result.stdout
    assert "  after   arr a dog\n" in result.stdout
    assert "8.png" in caplog.text
    old, new = (Preset.load(project / name) for name in ("base", "new"))
    assert (project / "new/README.md").read_text().endswith("Its card.")
    captioner = Captioner.from_preset("new")
    assert captioner.styles == (*OLD_STYLES, "pirate")
    assert [set(x.clashes) for x in new.config.styles.values()] == [{"a", "arr"}] * 3 + [set()]
    inputs = {name: x[None] for name, x in captioner._features("3.png", "").inputs.items()}
    inputs["style"] = np.zeros(1, "int32")
    inputs |= {"tokens": np.array([[1, 2]]), "informed": np.array([False])}
    before, after = (np.exp(log_softmax(x.model(inputs)["logits"].numpy())) for x in (old, new))
    assert np.abs(after[..., :12] - before).sum() < 0.5  # Of 4 at most.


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


def test_a_model_that_ignores_styles_is_taught_no_new_one(project):
    with pytest.raises(UsageError, match="cannot learn pirate"):
        finetune("table.csv", model="style_seqcvae_grounded", out="new")
