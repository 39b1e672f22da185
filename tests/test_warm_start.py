"""`start_from`, with words and styles in another order."""

import numpy as np
import pytest
from toy_presets import toy_preset
from toys import toy_cvae, toy_model

from keras_stylecap import UsageError
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.text.vocabulary import Vocabulary
from keras_stylecap.training.config import DetectorTrainingConfig
from keras_stylecap.training.warm_start import Start, read_start, warm_start

THEIRS, OURS = Vocabulary(["dog", "cat", "red"]), Vocabulary(["red", "new", "dog", "old"])
STYLES = ["wry", "neutral", "dark"], ["neutral", "pirate", "wry"]  # Theirs, and ours.


def values(model):
    return {name: weight.numpy() for name, weight in named_weights(model).items()}


def started(make, **settings):
    """Their weights, ours before and after, and the names of those that were not copied."""
    theirs, model = values(make(len(THEIRS), seed=1, **settings)), make(len(OURS), **settings)
    before = values(model)
    fresh = warm_start(
        model, OURS.tokens, STYLES[1], Start(None, theirs, THEIRS.tokens, STYLES[0], None)
    )
    return theirs, before, values(model), fresh


def by_word(theirs, ours):
    return np.stack([*theirs[:4], theirs[6], ours[5], theirs[4], ours[7]])


def by_style(theirs, ours):
    return np.stack([theirs[1], ours[1], theirs[0]])


@pytest.mark.parametrize("make", [toy_model, toy_cvae])
def test_words_and_styles_go_by_name_and_the_rest_is_copied(make):
    theirs, before, after, fresh = started(make)
    rows = {"word_embedding/embeddings": by_word, "word_bias": by_word}
    rows |= dict.fromkeys(
        ["e1/embeddings", "e2/embeddings", "style_head/bias", "prior/learned"], by_style
    )
    columns = {
        "word_head/kernel": by_word,
        "style_words/kernel": by_word,
        "style_head/kernel": by_style,
    }
    wanted = dict(theirs)
    wanted |= {k: f(theirs[k], before[k]) for k, f in rows.items() if k in theirs}
    wanted |= {k: f(theirs[k].T, before[k].T).T for k, f in columns.items() if k in theirs}
    np.testing.assert_equal(after, wanted)
    assert fresh == []


def test_a_one_hot_style_goes_by_name_too():
    theirs, before, after, _ = started(toy_model, variant="no_e1_e2_l2")
    gates, words = "style_gates/kernel", "style_words/kernel"
    np.testing.assert_equal(after[gates], by_style(theirs[gates], before[gates]))
    np.testing.assert_equal(after[words][2], by_word(theirs[words][0], before[words][2]))
    np.testing.assert_equal(after[words][1], before[words][1])


def test_a_preset_of_another_model_lends_what_fits(tmp_path):
    source, model = toy_model(len(THEIRS), seed=1), toy_cvae(len(THEIRS), attention_dim=4)
    settings = {"feature_dim": 9, **source.settings.model_dump()}
    toy_preset(source, THEIRS, model=settings).save(tmp_path, "")
    start, before = read_start(str(tmp_path)), values(model)
    fresh = warm_start(model, THEIRS.tokens, start.styles, start)
    assert {"query/kernel", "decoder_gates/kernel"} <= set(fresh)
    assert "word_embedding/embeddings" not in fresh
    for name, found in values(model).items():
        wanted = before[name] if name in fresh else values(source)[name].astype("float16")
        np.testing.assert_equal(found, wanted)


def test_what_cannot_start_a_run_is_named(request):
    with pytest.raises(UsageError, match="lists no words"):
        read_start(str(request.path.parent / "stored/checkpoint_v1_senti_attend.safetensors"))
    with pytest.raises(UsageError, match="`start_from` is for captioners"):
        DetectorTrainingConfig.checked({"start_from": "style_seqcvae_grounded"})
