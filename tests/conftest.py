import gc
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The tests spend their time in compiling, not in running.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# Each test process has one core to itself.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tracing makes millions of objects that live long, and each collection walks them all.
gc.set_threshold(100_000, 50, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish():
    """pytest's last collections would outlast the time that xdist gives a worker to exit."""
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("STYLECAP_DATA"):
        pytest.skip("set STYLECAP_DATA to the folder of real photos and captions")
    return Path(os.environ["STYLECAP_DATA"])


@pytest.fixture(scope="session")
def nltk_data():
    import nltk
    from nltk.sentiment import SentimentIntensityAnalyzer

    try:
        nltk.pos_tag(["dog"])
        SentimentIntensityAnalyzer()
        nltk.corpus.opinion_lexicon.negative()
        nltk.corpus.wordnet.morphy("dogs")
    except LookupError:
        pytest.skip(
            "needs NLTK's averaged_perceptron_tagger_eng, vader_lexicon, opinion_lexicon, wordnet"
        )


@pytest.fixture
def no_text_vectors(monkeypatch):
    """For an encoder that only goes by SigLIP's name, and whose features they would not fit."""
    monkeypatch.setattr("keras_stylecap.vision.shipped_vectors._matcher", lambda _: None)


@pytest.fixture
def toy_encoder(monkeypatch, no_text_vectors):
    """Puts mean colours in place of the network, and lists the size of each batch it is given."""
    from keras_stylecap.vision.image_encoder import ImageEncoder

    batches = []

    def forward(pixels):
        batches.append(len(pixels))
        grid = np.reshape(pixels, (-1, 4, 56, 4, 56, 3)).mean(axis=(2, 4)) / 255
        grid = np.concatenate([grid, np.sin(7 * grid)], axis=-1)
        return grid, grid.mean(axis=(1, 2))

    monkeypatch.setattr(ImageEncoder, "forward", staticmethod(forward))
    return batches


@pytest.fixture
def one_encoder(monkeypatch):
    """Every command gets the same real SigLIP, which spares each the loading of its own."""
    from keras_stylecap.vision.encoder_spec import EncoderSpec
    from keras_stylecap.vision.image_encoder import ImageEncoder

    monkeypatch.setattr(ImageEncoder, "forward", staticmethod(ImageEncoder(EncoderSpec()).forward))


@pytest.fixture(scope="session")
def temple():
    """A real photo that scikit-learn ships: a pagoda among trees, above a lake."""
    return Path(find_spec("sklearn").origin).parent / "datasets/images/china.jpg"


@pytest.fixture(scope="session")
def loader_program(tmp_path_factory):
    from benchmarks.serving_loader import build_loader

    if not shutil.which("g++"):
        pytest.skip("needs g++, to build TF Serving's loader")
    return build_loader(tmp_path_factory.mktemp("loader"))


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java"):
        pytest.skip("needs Java")
