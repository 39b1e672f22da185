"""Times the shipped models on the Keras backend that KERAS_BACKEND names, on random features.

It imports no TensorFlow itself, so it times the search and not the whole pipeline.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import keras
import numpy as np

from benchmarks.search_arguments import search_arguments
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.copying import CopyingModel
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.models.concept_reader import FEATURE_DIM
from keras_stylecap.models.senti_attend import SentiAttend
from keras_stylecap.models.stored_weights import load_weights
from keras_stylecap.models.style_seqcvae import StyleSeqCVAE
from keras_stylecap.presets.config import WEIGHTS_FILE, PresetConfig, find_preset, read_vocabulary
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.concepts import MAX_NAME_WORDS
from keras_stylecap.text.vocabulary import Vocabulary
from reports.markdown import table

BATCH_SIZE, STEPS, REPEATS, SLOTS = 96, 14, 30, 24


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds of the first call, which compiles, and the median milliseconds of the rest."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times[0], 1000 * statistics.median(times[1:])


def both_words(vocabulary: Vocabulary, first: str, second: str) -> ConstraintProcessor:
    """By hand, since `compile_constraints` needs TensorFlow. A state has a bit for each word."""
    tracked = np.array(vocabulary.encode([first, second])[1:-1], "int32")
    column = np.zeros(len(vocabulary), "int32")
    column[tracked] = 1, 2
    next_state = np.arange(4, dtype="int32")[:, None] | np.arange(3, dtype="int32")
    distance = np.array([2, 1, 1, 0], "int32")
    return ConstraintProcessor(next_state, distance, column, tracked, vocabulary.mask(()))


def jobs(name: str) -> Iterator[tuple[str, Callable[[], object]]]:
    folder, rng = find_preset(name), np.random.default_rng(0)
    config, vocabulary = PresetConfig.load(folder), read_vocabulary(folder)
    model_class = StyleSeqCVAE if config.has_latent else SentiAttend
    model = model_class(len(vocabulary), len(config.styles), **config.model)
    load_weights(model, folder / WEIGHTS_FILE)
    copying = CopyingModel(model, len(vocabulary)) if config.has_concepts else None
    decoder = Decoder(copying or model, config.neutral)
    rules = compile_rules(vocabulary, BanList.load(), [*config.styles.values()])
    shape = (BATCH_SIZE, (config.grid_size or 14) ** 2, model.feature_dim)
    regions = rng.standard_normal(shape, "float32")
    photos = {"regions": regions, "pooled": regions[:, 0]}
    if copying:  # Random names of the model's own words: the table of concepts needs TensorFlow.
        slots = (BATCH_SIZE, SLOTS)
        photos |= {
            "concept_vectors": rng.standard_normal((*slots, model.feature_dim), "float32"),
            "concept_features": rng.random((*slots, FEATURE_DIM), "float32"),
            "concept_words": rng.integers(4, len(vocabulary), (*slots, 2, MAX_NAME_WORDS), "int32"),
        }
    photo = {key: value[:1] for key, value in photos.items()}

    def search(n: int, *tables: ConstraintProcessor, **changes: int) -> Callable[[], object]:
        options = config.options_for(config.default_style, **changes)
        plan = decoder.plan(options, n, includes=bool(tables))
        processors, parameters = search_arguments(vocabulary, rules, options)
        noise = rng.standard_normal(
            (1, plan.draws, plan.max_words + 1, model.latent_dim), "float32"
        )
        parameters = parameters._replace(noise=noise * options.search.diversity)
        processors, parameters = as_tensors(([*processors, *tables], parameters))
        return lambda: keras.ops.convert_to_numpy(
            decoder(photo, processors, parameters, plan).tokens
        )

    yield "1 caption", search(1)
    yield "20 candidates", search(20, draws=20)
    yield "1 caption, 2 constraints", search(1, both_words(vocabulary, "frisbee", "shirt"))

    tokens = rng.integers(4, model.vocabulary_size, (BATCH_SIZE, STEPS + 1), "int32")
    batch = photos | {"tokens": tokens, "style": np.zeros(BATCH_SIZE, "int32")}
    model.compile(keras.optimizers.AdamW())
    yield f"training step, {BATCH_SIZE} x {STEPS} words", partial(model.train_on_batch, batch)


if __name__ == "__main__":
    rows = [
        [name, job, *timed(work)]
        for name in ("senti_attend", "style_seqcvae")
        for job, work in jobs(name)
    ]
    print(table(["Preset", f"Work, on {keras.backend.backend()}", "First, s", "Then, ms"], rows))
