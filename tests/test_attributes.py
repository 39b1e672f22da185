"""From detected attributes to words: the table, augmentation, the priors and the constraints."""

from collections import Counter
from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.decomposition import PCA
from toy_presets import constraints_of
from toys import keeps, toy_batch, toy_cvae

from keras_stylecap.generation.constraints import MAX_PHRASE_WORDS
from keras_stylecap.generation.grounding import AttributeGrounding
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import traced
from keras_stylecap.presets.config import find_preset
from keras_stylecap.text.attribute_augmentation import AttributeAugmenter
from keras_stylecap.text.attribute_table import AttributeTable
from keras_stylecap.text.attribute_vectors import (
    sentiglove_vectors,
    sentiment_score,
    sentiwordnet_vectors,
)
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.vision.detector_config import DetectorConfig
from keras_stylecap.vision.features import Detections

TABLE = AttributeTable.load()
WORDS = "a and with dog dogs puppy ball tennis man girl wet soaked black white red little"
VOCABULARY = Vocabulary(WORDS.split())
CLASSES, ATTRIBUTES = ("dog", "person", "sports ball"), tuple(sorted(TABLE.attributes))
SEEN = [("dog", {"wet": 0.4, "black": 0.9}), ("sports ball", {"red": 0.1})]


def test_nothing_that_the_ban_list_keeps_from_people_fits_a_person():
    banned = BanList.load()
    fitting = {
        w for a in TABLE.attributes if TABLE.fits(a, "person") for (w,) in TABLE.words_for(a)
    }
    assert "smiling" in fitting
    assert fitting.isdisjoint({*banned.of_people, *banned.anywhere, "brown", "dark", "large"})
    assert TABLE.fits("rusty", "dog")
    assert TABLE.fits("wet", "submarine")


@pytest.mark.parametrize(
    ("caption", "objects", "expected"),
    [
        ("a dog chases a dog", {"dog": ["black"]}, "a black dog chases a dog"),
        (
            "a tennis ball on the grass",
            {"sports ball": ["orange"]},
            "an orange tennis ball on the grass",
        ),
        (
            "an airplane and two cats",
            {"airplane": ["big"], "cat": ["white"]},
            "a big airplane and two white cats",
        ),
        ("a brown dog runs", {"dog": ["black"]}, "a brown dog runs"),
        ("a brown dog runs", {"dog": ["black", "muddy"]}, "a muddy brown dog runs"),
        ("a man sits", {"person": ["little"]}, "a man sits"),
        ("a man eats a hot dog", {"dog": ["black"]}, "a man eats a hot dog"),
    ],
)
def test_an_attribute_goes_before_the_noun_of_its_object(nltk_data, caption, objects, expected):
    assert " ".join(AttributeAugmenter(TABLE, {}, 0)(tuple(caption.split()), objects)) == expected


def test_attributes_are_drawn_by_their_inverse_square_count_and_synonyms_evenly(nltk_data):
    augment = AttributeAugmenter(TABLE, {"wet": 10, "black": 20}, 0)
    drawn = Counter(augment(("a", "dog"), {"dog": ["wet", "black"]})[1] for _ in range(1000))
    assert drawn == pytest.approx({"wet": 400, "soaked": 400, "black": 200}, abs=45)


def test_sentiwordnet_puts_one_score_on_every_axis(data):
    happy, sad, unknown = sentiwordnet_vectors(["happy", "sad", "zzz"], 4)
    assert len(set(happy)) == 1
    assert -1 <= sad[0] < unknown[0] == 0 < happy[0] <= 1


def test_sentiglove_is_a_pca_of_the_most_emotional_attributes(data):
    glove, names = data / "glove/glove.6B.100d.subset.txt", sorted(TABLE.attributes)
    rows = (line.split() for line in glove.read_text(encoding="utf-8").splitlines())
    vectors = {word: np.array(values, float) for word, *values in rows}
    ranked = sorted(names, key=sentiment_score)
    pca = PCA(10).fit([vectors[name] for name in ranked[:10] + ranked[-10:]])
    wanted = np.repeat(pca.transform([vectors[name] for name in names]), 15, axis=1)
    found = sentiglove_vectors([*names, "zzz"], 150, glove)
    np.testing.assert_allclose(found[:-1] * np.sign(found[0] * wanted[0]), wanted, atol=1e-6)
    assert not found[-1].any()


def test_the_priors_mean_is_equation_3_in_training_and_in_search(tmp_path):
    model = toy_cvae(prior="sentiglove", num_attributes=5, posterior="future")
    has = (np.random.default_rng(0).random((2, 4, 5)) < 0.4).astype("float32")
    has[0, 1] = 0
    batch = toy_batch() | {"region_attributes": has, "informed": np.zeros(2, bool)}
    output, table = model(batch), model.prior.table.numpy()
    vectors = [[table[r > 0].mean(0) if r.any() else np.zeros(3) for r in photo] for photo in has]
    wanted = np.einsum("btk,bkz->btz", output["attention"], vectors)
    np.testing.assert_allclose(output["prior_mean"], wanted, atol=1e-5)

    condition, state = model.begin(batch, samples=3)
    for place, last in enumerate(batch["tokens"].T[:-1]):
        logits, state = model.step(condition, np.repeat(last, 3), state)
        np.testing.assert_allclose(logits[2::3], output["logits"][:, place], atol=1e-4)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "model.keras").prior.table, table
    )


@cache
def grounding_of(vocabulary):
    detector = DetectorConfig.load(find_preset("style_seqcvae_grounded")).changed(
        classes=CLASSES, attributes=ATTRIBUTES, model_labelled=()
    )
    return AttributeGrounding(detector, vocabulary, TokenLookup(vocabulary))


def options(grounding, seen=SEEN, n=9, vocabulary=VOCABULARY, in_graph=False, sure=None, **given):
    """The items that each of `n` captions must include, each as its set of phrases."""
    attributes = [[own.get(name, 0) for name in ATTRIBUTES] for _, own in seen]
    detections = Detections(
        boxes=tf.tile([[0.0, 0, 1, 1]], [len(seen), 1]),
        classes=tf.constant([CLASSES.index(label) for label, _ in seen], tf.int32),
        scores=tf.ones(len(seen)),
        attributes=tf.constant(attributes, tf.float32, (len(seen), len(ATTRIBUTES))),
        features=None,
        pooled=None,
    )
    given = constraints_of(**given)
    own = grounding_of(vocabulary)

    def find(detections, given):
        sayings = own.phrases(detections, given.avoid, **sure or {})
        return own.requirements(sayings, grounding, n, given, lambda _: True)

    rows = (traced(find) if in_graph else find)(detections, given)
    items = (given.requiring(row).include.numpy() for row in rows)
    return [tuple(set(item.decode().split("|")) - {""} for item in own) for own in items]


@pytest.mark.parametrize(
    ("caption", "individual", "weak", "several"),
    [
        ("a wet ball and a red dog", [], False, False),
        ("a soaked puppy with a ball", ["wet"], True, False),
        ("a wet black dog", ["black", "wet"], True, False),
        ("black dogs with a red tennis ball", ["red"], True, False),
        ("a black dog with a red ball", ["black", "red"], True, True),
    ],
)
def test_a_forced_adjective_must_describe_its_own_object(caption, individual, weak, several):
    words = caption.split()
    by_name = zip(["black", "wet", "red"], options("individual"), strict=True)
    assert [name for name, option in by_name if keeps(words, option)] == individual
    assert [keeps(words, option) for option in options("weak")] == [weak]
    assert [keeps(words, option) for option in options("several")] == [several]


def test_plurals_need_two_objects_and_two_colours_are_joined():
    [option] = options("individual", [("dog", {"black": 1})] * 2)
    assert keeps(["black", "dogs"], option)
    black, _ = options("individual", [("dog", {name: 1}) for name in ("black", "white")])
    assert not keeps(["black", "dogs"], black)
    black, _ = options("individual", [("dog", {"black": 1, "white": 0.5})])
    assert keeps("a black and white dog".split(), black)


def test_fewer_captions_than_attributes_share_them_all():
    [black], [wet], [red] = options("individual")
    assert options("individual", n=2) == [(black | red,), (wet,)]


def test_the_callers_words_come_first():
    [option] = options("individual", include="girl", avoid=["dog", "puppy"])
    assert keeps("a girl with a red ball".split(), option)
    assert not keeps("a red ball".split(), option)
    assert options("weak", include=["girl", "man"], at_least=1) == []
    assert options("none") == options("weak", []) == options("several", [("dog", {})]) == []


def test_a_crowded_photo_stays_within_the_words_that_a_search_can_follow():
    vocabulary = Vocabulary(sorted({*TABLE.attributes, *" ".join(TABLE.label_of).split()}))
    seen = [(x, dict.fromkeys(ATTRIBUTES, 1)) for x in ("person", "person", "dog")]
    for grounding in ("weak", "individual", "several"):
        found = options(grounding, seen, 2, vocabulary, in_graph=True)  # Eagerly it is slow.
        words = [set(" ".join(set().union(*items)).split()) for items in found]
        assert MAX_PHRASE_WORDS - 10 < max(map(len, words)) <= MAX_PHRASE_WORDS


def test_an_unsure_attribute_or_an_unconfirmed_noun_is_not_asked_for():
    seen = [("dog", {"black": 0.9, "wet": 0.4}), ("sports ball", {"red": 0.9})]
    sure = {"least": 0.5, "doubtful": tf.constant(VOCABULARY.mask({"ball", "puppy", "black"}))}
    assert options("individual", seen, sure=sure) == [({"black dog"},)]
