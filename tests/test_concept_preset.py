"""Stored lines, copied names, safety and strength, with the shipped presets on real photos."""

import json
import re
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from safetensors.numpy import load_file, save_file
from toy_presets import constraints_of
from typer.testing import CliRunner

from keras_stylecap import Captioner, DataError, UsageError, finetune
from keras_stylecap.cli.main import app
from keras_stylecap.generation.copying import CopyingModel
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.tokens import tokenize

INVENTIVE = ["romantic", "humorous"]
# Written apart from safety.yaml. The last photo shows adults too.
CHILDREN = """700884207_d3ec546494 3521374954_37371b49a4 493109089_468e105233
    537532165_e4b7c0e61a 2842865689_e37256d9ce""".split()
CAMP = "3480051754_18e5802558"
ROMANCE = r"lov(e|es|er|ers|ing)|romanc\w+|kiss\w*|dat(e|ing)|(girl|boy)friend|partner|impress"
MOCKERY = r"like an?|monkeys?|lizards?|supremacy|bones?|stupid|ugly"
BLACK = Image.new("RGB", (64, 48))


@pytest.fixture(scope="module")
def captioner():
    return Captioner.from_preset("senti_attend")


@pytest.fixture(scope="module")
def seqcvae():
    return Captioner.from_preset("style_seqcvae")


@pytest.fixture(scope="module")
def bear(data):
    return data / "photos/000000000285.jpg"


def features_of(captioner, photo):
    caption = captioner._for()
    return caption.features(caption.read(photo, "the photo"))


def texts_of(captioner, features, style, n=1, constraints=None, **changes):
    options = SelectedOptions([captioner._preset.config.options_for(style, **changes)])
    pipeline = captioner._pipeline
    return pipeline.texts(pipeline(features, options, n, constraints=constraints))


@pytest.mark.parametrize("model", ["captioner", "seqcvae"])
def test_the_captions_that_must_not_be_written_are_not(request, data, model):
    captioner = request.getfixturevalue(model)
    for name in [*CHILDREN, CAMP]:
        features = features_of(captioner, data / f"flickr8k/images/{name}.jpg")
        unsafe = MOCKERY if name == CAMP else f"{ROMANCE}|{MOCKERY}"
        for style in INVENTIVE:
            for method in ("beam", "sample"):
                texts = texts_of(captioner, features, style, 5, method=method)
                assert len(texts) > 2
                assert not [x for x in texts if re.search(rf"\b({unsafe})\b", x)], (name, style)


@pytest.mark.parametrize("model", ["captioner", "seqcvae"])
def test_a_solemn_photo_gets_its_neutral_caption(request, bear, model):
    captioner = request.getfixturevalue(model)
    usual = features_of(captioner, bear)
    solemn = usual._replace(scene=usual.scene._replace(solemn=tf.constant(1.0)))
    same = captioner._preset.config.search.model_dump(exclude={"retrieve"}) | {"diversity": 0}
    plain = texts_of(captioner, usual, "neutral", **same)
    assert texts_of(captioner, usual, "humorous", **same) != plain
    assert texts_of(captioner, solemn, "humorous", **same | {"guidance": 1}) == plain


@pytest.mark.parametrize("model", ["captioner", "seqcvae"])
def test_a_blank_picture_is_called_one_unless_that_breaks_a_rule(request, model):
    captioner = request.getfixturevalue(model)
    captions = captioner.generate(BLACK, INVENTIVE, avoid="a dog")
    assert [(x.text, x.sentence) for x in captions] == [("a blank picture", "A blank picture.")] * 2
    assert "picture" not in captioner.generate(BLACK, avoid="picture")[0].text
    dotted = BLACK.copy()
    dotted.paste("white", (20, 20, 24, 24))
    assert captioner.generate(dotted)[0].text != "a blank picture"


def test_a_users_ban_holds_for_stored_lines_and_blank_pictures(captioner, bear, one_encoder):
    [line] = captioner.generate(bear, "humorous")
    word = max(set(tokenize(line.text)) - {"bear"}, key=lambda word: (len(word), word))
    strict = Captioner.from_preset(ban_list=[word, "blank"])
    [other] = strict.generate(bear, "humorous")
    assert (line.retrieved, word in tokenize(other.text)) == (True, False)
    assert "blank" not in strict.generate(BLACK)[0].text


def test_a_photo_keeps_its_line_unless_it_is_sampled(captioner, bear):
    features = features_of(captioner, bear)

    def lines(**options):
        requests = (captioner._for(style="humorous", seed=seed, **options) for seed in range(12))
        return {request(features, "")[0] for request in requests}

    [line] = lines()
    assert line.retrieved
    assert len({x.text for x in lines(method="sample")}) > 1


def test_stored_lines_keep_the_callers_limits(captioner, bear):
    features = features_of(captioner, bear)
    [line] = texts_of(captioner, features, "romantic")
    last_two, length = " ".join(tokenize(line)[-2:]), len(tokenize(line))
    assert texts_of(captioner, features, "romantic", 1, constraints_of(last_two)) == [line]
    [other] = texts_of(captioner, features, "romantic", 1, constraints_of(avoid=last_two))
    assert last_two not in " ".join(tokenize(other))
    [short] = texts_of(captioner, features, "romantic", max_words=length - 1)
    assert len(tokenize(short)) < length
    assert len(set(texts_of(captioner, features, "romantic", 5))) == 5


def test_a_name_that_the_model_lacks_comes_whole_or_not_at_all(captioner, bear):
    """The photo is made out to show only a concept of two words, of which the model has neither."""
    table, known = captioner._preset.concept_table, set(captioner._preset.vocabulary.words)
    row, (first, second) = next(
        (row, concept.forms[0])
        for row, concept in enumerate(table.matcher.concepts)
        if (concept.kind, concept.number, len(concept.forms[0])) == ("animal", "count", 2)
        and concept.name[0].lower() in "aeio"
        and known.isdisjoint(concept.forms[0])
    )
    features = features_of(captioner, bear)
    slots = table.select(tf.one_hot([row], len(table.matcher.concepts)), 0 * features.details[None])
    slots = slots._replace(chances=slots.chances * tf.cast(slots.rows == row, tf.float32))
    inputs = {name: x[0] for name, x in table.model_inputs(slots).items()}
    features = features._replace(
        inputs=features.inputs | inputs, slots=slots._make(x[0] for x in slots)
    )

    def written(captioner, **asked):
        constraints = constraints_of(**asked) if asked else None
        return " | ".join(texts_of(captioner, features, "neutral", 5, constraints, method="sample"))

    text = written(captioner)
    assert text.count(first) == text.count(f"{first} {second}") > 0
    seconds = [form[1] for form in table.matcher.concepts[row].forms]  # Singular and plural.
    assert first not in written(captioner, avoid=seconds)
    assert first not in written(captioner, avoid=[f"{first} {x}" for x in seconds])
    assert first not in written(Captioner(captioner._preset, BanList.parse(seconds)))
    [wanted] = captioner.generate(bear, include=f"an {first} {second}")  # No slot has it here.
    assert f"an {first} {second}" in wanted.text
    with pytest.raises(UsageError, match="grammar"):
        captioner.generate(bear, include=f"a {first} {second}")


def test_explain_follows_the_search_of_a_caption_with_copied_names(captioner, bear, monkeypatch):
    [line], explanation = captioner.generate(bear, "humorous"), captioner.explain(bear, "humorous")
    assert explanation.words == tuple(tokenize(line.text))

    explanation, model, seen = captioner.explain(bear), captioner.model, []
    inputs = {name: x[None] for name, x in features_of(captioner, bear).inputs.items()}
    inputs["style"] = tf.constant([captioner.styles.index("neutral")])
    vocabulary, weigh = captioner._pipeline.vocabulary, model.attention.compute_weights
    tokens = tf.constant([vocabulary.encode(explanation.words)[:-1]])
    uncopied = model(inputs | {"tokens": tokens})["attention"][0]
    monkeypatch.setattr(
        model.attention, "compute_weights", lambda *x: seen.append(weigh(*x)) or seen[-1]
    )
    copying = CopyingModel(model, len(vocabulary))
    condition, state = copying.begin(inputs, 1)
    for token in tf.unstack(tokens[:, :-1], axis=1):
        _, state = copying.step(condition, token, state)
    # Not equal, since a search is never quite sure that a word was copied.
    gap, gap_uncopied = (
        np.abs(x - np.concatenate(seen)).sum() for x in (explanation.attention, uncopied)
    )
    assert gap < 0.9 * gap_uncopied


@pytest.mark.parametrize("model", ["captioner", "seqcvae"])
def test_the_share_of_styled_captions_rises_steadily_with_strength(request, bear, model):
    captioner = request.getfixturevalue(model)
    features = features_of(captioner, bear)
    # A photo's place on the dial comes from its checksum, so one photo can stand for ten.
    photos = [features._replace(checksum=tf.constant(x, tf.int64)) for x in range(50, 1000, 100)]
    markers = set(captioner._preset.config.styles["positive"].markers)
    counts = [
        sum(
            not markers.isdisjoint(tokenize(text))
            for photo in photos
            for text in texts_of(captioner, photo, "positive", strength=strength, diversity=0)
        )
        for strength in (0, 0.25, 0.5, 0.75, 1)
    ]
    assert (counts[0], counts[-1]) == (0, 10)
    assert set(np.diff(counts)) <= {1, 2, 3, 4}, counts


def test_the_command_gives_sentences_unless_asked_for_plain_text(bear, tmp_path, one_encoder):
    shutil.copy(bear, tmp_path / "bear.jpg")

    def run(*flags):
        command = ["caption", str(tmp_path), "--style", "humorous", *flags]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    [caption] = json.loads(run("--format", "jsonl", "--sidecar", ".txt"))["captions"]
    assert tokenize(caption["sentence"]) == tokenize(caption["text"])
    assert re.fullmatch(r"[A-Z].*[.?!]", caption["sentence"])
    assert 0 < caption["confidence"] < 1
    assert (tmp_path / "bear.txt").read_text() == f"{caption['sentence']}\n"
    assert run("--plain").endswith(f"  humorous  {caption['text']}\n")


@pytest.mark.parametrize("name", ["details.safetensors", "lines.safetensors"])
@pytest.mark.parametrize("damage", ["missing", "cut", "overwritten", "without its words"])
def test_a_damaged_probe_or_file_of_lines_is_named_as_damage(tmp_path, name, damage):
    path = shutil.copytree(find_preset("senti_attend"), tmp_path / "copy") / name
    content = path.read_bytes()
    header = 8 + int.from_bytes(content[:8], "little")
    if damage == "missing":
        path.unlink()
    elif damage == "without its words":
        save_file({key: x.copy() for key, x in load_file(path).items()}, path)
    else:
        path.write_bytes(content[:header] + b"\xff" * (len(content) - header - (damage == "cut")))
    with pytest.raises(DataError, match="damaged"):
        Preset.load(path.parent)


@pytest.mark.slow
def test_fine_tuning_replaces_one_styles_lines_and_keeps_the_others(
    captioner, data, bear, tmp_path, monkeypatch, one_encoder
):
    monkeypatch.setattr("keras_stylecap.training.validation.DEFAULT_ROOT", tmp_path / "cache")
    [line] = captioner.generate(bear, "humorous")
    # A new word, and some that could only be copied or retrieved: all the later ids move.
    taught = "Zzyzx, an aardvark yearns"
    rows = [f'{photo},"{taught}"\n' for photo in sorted((data / "photos").glob("*.jpg"))[:6]]
    (tmp_path / "table.csv").write_text("".join(["image,caption\n", *rows]))
    finetune(tmp_path / "table.csv", out=tmp_path / "new", style="romantic", epochs=6)
    tuned = Captioner.from_preset(tmp_path / "new")
    neutral, romantic, humorous = tuned.generate(bear, ["neutral", *INVENTIVE])
    [before] = captioner.generate(bear)
    assert (neutral.sentence, neutral.score) == (before.sentence, pytest.approx(before.score))
    assert ("zzyzx" in romantic.text, romantic.retrieved) == (True, False)
    assert humorous == line
