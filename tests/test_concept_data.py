"""The concepts, the probes, and the captions and lines that a model with concepts is given."""

import json

import numpy as np
import pytest
import tensorflow as tf
from sklearn.linear_model import LogisticRegression, Ridge

from keras_stylecap import DataError
from keras_stylecap.data.borrowed_adjectives import with_borrowed_adjectives
from keras_stylecap.data.concept_examples import as_caption
from keras_stylecap.data.detail_cutting import cut_details
from keras_stylecap.data.line_files import read_lines
from keras_stylecap.data.record import Record
from keras_stylecap.data.source import Source
from keras_stylecap.generation.candidates import GENERATED, Candidates
from keras_stylecap.generation.sentence_writer import SentenceWriter, name_cases, name_starts
from keras_stylecap.generation.stored_lines import Line, stored_lines
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.text.concepts import KINDS, MAX_NAME_WORDS, NUMBERS, load_concepts
from keras_stylecap.text.sentences import CAPITAL, CASES, UPPER, word_forms
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.training import linear_probe
from keras_stylecap.vision import concept_matcher
from keras_stylecap.vision.encoder_spec import SIGLIP2
from keras_stylecap.vision.shipped_vectors import text_vectors_file


def test_the_list_of_concepts_is_well_formed():
    concepts = load_concepts()
    broader = {concept.name: concept.broader for concept in concepts}
    assert len({name.lower() for name in broader}) == len(concepts) > 4000
    for concept in concepts:
        assert concept.kind in KINDS, concept
        assert concept.number in NUMBERS, concept
        assert 1 <= len(concept.forms[0]) <= MAX_NAME_WORDS, concept
        assert detokenize(concept.forms[0]) == concept.name.lower(), concept
        chain = [concept.name]
        while name := broader[chain[-1]]:
            assert name in broader, concept
            assert name not in chain, concept
            chain.append(name)


def test_the_shipped_vectors_are_of_this_list(monkeypatch):
    vectors = concept_matcher.TextVectors.load(text_vectors_file(SIGLIP2))
    assert len(vectors.concepts) == len(vectors.concept_bias) == len(load_concepts())
    np.testing.assert_allclose(np.linalg.norm(vectors.concepts, axis=1), 1, atol=1e-2)
    monkeypatch.setattr(concept_matcher, "load_concepts", lambda: load_concepts()[::-1])
    with pytest.raises(DataError, match="make text-vectors"):
        concept_matcher.TextVectors.load(text_vectors_file(SIGLIP2))


def test_logistic_regression_equals_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, 200, 4))
    labels = features @ [2, -1, 0, 0.5] + rng.logistic(size=(3, 200)) > 0
    theirs = LogisticRegression(C=1 / 0.3, fit_intercept=False, tol=1e-10)
    expected = [theirs.fit(x, y).coef_[0] for x, y in zip(features, labels, strict=True)]
    found = linear_probe.logistic_regression(features, labels.astype(float), l2=0.3)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_held_out_chances_equal_those_of_refitting_without_each_photo():
    rng = np.random.default_rng(0)
    pooled, texts = rng.normal(1, 1, (40, 12)), rng.normal(size=(2, 12))
    labels = pooled[:, :2] + rng.normal(0, 0.5, (40, 2)) > 1.3
    unit = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
    # The means are those of all photos.
    x, y = unit - unit.mean(0), labels - labels.mean(0)
    ridge = Ridge(linear_probe._RIDGE, fit_intercept=False)
    left_out = np.concatenate(
        [ridge.fit(np.delete(x, i, 0), np.delete(y, i, 0)).predict(x[[i]]) for i in range(40)]
    )
    seen, probe = ridge.fit(x, y).predict(x), linear_probe.fit_probe(pooled, labels, texts)
    served = linear_probe.sigmoid(unit @ probe.kernel + probe.bias)
    for group in range(2):
        unseen, known = (np.c_[own[:, group], x @ texts[group]] for own in (left_out, seen))
        unseen, known = (np.c_[own / unseen.std(0), np.ones(40)] for own in (unseen, known))
        chance = LogisticRegression(C=10, fit_intercept=False, tol=1e-10)
        chance.fit(unseen, labels[:, group])
        for ours, features in ((probe.held_out, unseen), (served, known)):
            expected = chance.predict_proba(features)[:, 1]
            np.testing.assert_allclose(ours[:, group], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "unsure", "left"),
    [
        ("A red apple sits on a table.", "red", "An apple sits on a table."),
        ("A black and white dog runs.", "black", "A white dog runs."),
        ("A black and white dog runs.", "white", "A black dog runs."),
        ("A black and white dog runs.", "black white", "A dog runs."),
        ("A small, red car waits.", "red", "A small car waits."),
        ("A big dog runs fast, on a beach at dusk.", "beach", "A big dog runs fast."),
        ("A red dog lies on a mat by a door.", "red door", "A dog lies on a mat."),
        ("A big glass bowl filled with nuts.", "nuts", "A big glass bowl filled with nuts."),
        ("A man in red standing still.", "red", "A man in red standing still."),
        ("A dog on grass.", "grass dog", "A dog on grass."),
    ],
)
def test_unsure_details_are_cut_and_a_sound_sentence_is_left(text, unsure, left):
    caption = as_caption(text)
    flags = [word in unsure.split() for word, _ in caption]
    cut = cut_details(caption, flags, {"red", "black", "white"})
    assert cut == as_caption(left)


def test_a_photos_adjective_is_lent_to_its_own_neutral_captions():
    rows = [
        ("a", "An elegant jacket waits.", "positive"),
        ("a", "A jacket lies on a bed.", "neutral"),
        ("a", "Two sleeves hang down.", "neutral"),
        ("a", "A jacket looks elegant.", "neutral"),
        ("a", "Sleeves hang down.", "neutral"),
        ("b", "A dog is elegant.", "positive"),
        ("b", "A dog runs.", "neutral"),
    ]
    records = [Record(photo, photo, text, style) for photo, text, style in rows]
    made = with_borrowed_adjectives(records, {"positive": {"elegant"}, "negative": {"elegant"}})
    assert [(x.photo, x.text.lower(), x.style) for x in made] == [
        ("a", "an elegant jacket lies on a bed.", "positive"),
        ("a", "two elegant sleeves hang down.", "positive"),
    ]


def written(text, forms=None, punctuate=None, names=()):
    """`names` are pairs of a name's words and their cases."""
    vocabulary = Vocabulary(dict.fromkeys(words := tokenize(text)))
    tokens = tf.constant([[*vocabulary.encode(words)[1:-1], 0, 0]])
    forms = tf.fill(tokens.shape, GENERATED) if forms is None else tf.constant([[*forms, 0, 0]])
    cases = 0
    if names:
        ids = tf.constant([[vocabulary.encode(name.split())[1:-1], [0, 0]] for name, _ in names])
        cases = name_cases(name_starts(tokens, ids), tf.constant([own for _, own in names]))
    found = Candidates(tokens, tf.zeros(1), tf.zeros(1), tf.constant([True]), forms)
    return (
        SentenceWriter(TokenLookup(vocabulary), [punctuate] * bool(punctuate))(found, cases)[1]
        .numpy()[0]
        .decode()
    )


@pytest.mark.parametrize(
    "text",
    [
        "A lizard lies on a rock.",
        "Who's there? It isn't the TV, I hope!",
        "Paris: one \u00c9clair; two X-ray specs, 3 cats.",
    ],
)
def test_a_stored_line_is_spelled_as_it_was_written(text):
    assert written(text, word_forms(text)) == text


def test_a_generated_caption_is_punctuated_by_rule_by_the_model_and_by_its_names():
    assert written("i think i see a dog's bowl") == "I think I see a dog's bowl."
    predicted = [*word_forms("a big, Swiss clock,"), 0, 0]
    text = written("a big swiss clock", punctuate=lambda _: tf.one_hot([predicted], 2 * CASES))
    assert text == "A big, Swiss clock."
    names = [("great dane", [CAPITAL, CAPITAL]), ("usb cable", [UPPER, 0])]
    text = written("a great dane has a great usb cable", names=names)
    assert text == "A Great Dane has a great USB cable."


def test_lines_are_read_with_their_edits(tmp_path):
    files = {
        "given": [
            "# A note",
            "dog\tHumorous\tOne.",
            "cat\thumorous\tTwo.",
            "dog\thumorous\tThree.",
        ],
        "left_out": ["dog\thumorous\t2"],
        "added": ["usb cable\tromantic\tFour.", "qwertz\tromantic\tOf no concept."],
        "children": ["child\tromantic\tFive."],
    }
    for name, rows in files.items():
        (tmp_path / f"{name}.tsv").write_text("\n".join(rows))
    assert read_lines(tmp_path / "given.tsv", tmp_path) == [
        Line("dog", "humorous", "One."),
        Line("cat", "humorous", "Two."),
        Line("USB cable", "romantic", "Four."),
        Line("child", "romantic", "Five.", for_children=True),
    ]
    (tmp_path / "given.tsv").write_text("dog\thumorous\tOne.\ndog,humorous,Two.")
    with pytest.raises(DataError, match=r"Line 2 of .*given\.tsv"):
        read_lines(tmp_path / "given.tsv", None)


def test_a_line_that_cannot_be_spelled_is_not_stored():
    lines = stored_lines([Line("dog", "wry", text) for text in ('A "good" dog.', "Sit, dog!")])
    assert [[lines.words[i] for i in row] for row in lines.tokens] == [["sit", "dog"]]


def test_json_lines_give_styles_and_names_and_every_keeps_whole_photos(tmp_path):
    captions = {"neutral": ["A dog.", "A pup."], "Wry": ["Woof."]}
    rows = [{"image": f"{i}.jpg", "captions": captions, "names": [f"n{i}"]} for i in range(5)]
    (tmp_path / "a.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    source = Source(format="jsonl", captions="a.jsonl", photos="in", every=2)
    assert [(x.photo, x.text, x.style, x.names) for x in source.read(tmp_path)] == [
        (tmp_path / f"in/{i}.jpg", text, style, (f"n{i}",))
        for i in (0, 2, 4)
        for text, style in (("A dog.", "neutral"), ("A pup.", "neutral"), ("Woof.", "wry"))
    ]
    (tmp_path / "a.jsonl").write_text(f'{json.dumps(rows[0])}\n{{"image": "a.jpg"}}')
    with pytest.raises(DataError, match=r"Line 2 .*captions"):
        source.read(tmp_path)
