"""Both captioners decode on JAX. A process has one backend, so this file runs itself."""

import json
import os
import subprocess
import sys

import pytest

WORDS = "a and dog red cat runs on grass".split()


def decoded():
    from toys import (
        COPYING,
        OUR_CVAE,
        OURS,
        ToySearch,
        plain_rules,
        toy_concepts,
        toy_cvae,
        toy_inputs,
        toy_model,
    )

    from keras_stylecap.generation.copying import CopyingModel
    from keras_stylecap.generation.search_settings import SearchSettings
    from keras_stylecap.text.vocabulary import Vocabulary

    models = [toy_model(**OURS), toy_cvae(**OUR_CVAE), CopyingModel(toy_model(**COPYING), 14)]
    found = {}
    for model, copied in zip(models, ([], [], ["sea", "otter"]), strict=True):
        vocabulary = Vocabulary(WORDS + copied)
        search = ToySearch(model, vocabulary, plain_rules(vocabulary), neutral=0)
        for method in ("beam", "sample"):
            settings = SearchSettings(
                method=method, max_words=6, draws=2, guidance=0.5, repetition_penalty=1
            )
            own = search(toy_inputs() | toy_concepts(), settings, n=3)
            texts = [" ".join(vocabulary.decode(ids)) for ids in own.tokens.reshape(-1, 6)]
            found[f"{type(model).__name__}, {method}"] = [texts, own.scores.ravel().tolist()]
    return found


def test_jax_gives_tensorflows_captions():
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    on_jax = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    for name, (texts, scores) in decoded().items():
        assert len(set(texts)) > 1, name
        assert on_jax[name] == [texts, pytest.approx(scores, abs=1e-4)], name


if __name__ == "__main__":
    sys.modules["tensorflow"] = None  # Importing it now fails.
    print(json.dumps(decoded()))
