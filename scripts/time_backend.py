"""Times the shipped models on the Keras backend that KERAS_BACKEND names, on random features."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import keras
import numpy as np

from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.writer import Writer
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.ban_list import BanList
from reports.markdown import table

BATCH_SIZE, STEPS, REPEATS = 96, 14, 30


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds of the first call, which compiles, and the median milliseconds of the rest."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times[0], 1000 * statistics.median(times[1:])


def jobs(preset: Preset) -> Iterator[tuple[str, Callable[[], object]]]:
    rng, model, config = np.random.default_rng(0), preset.model, preset.config
    shape = (BATCH_SIZE, (config.grid_size or 14) ** 2, model.feature_dim)
    regions = rng.standard_normal(shape, "float32")
    photos = {"regions": regions, "pooled": regions[:, 0]}
    photo = {name: value[:1] for name, value in photos.items()}
    write = partial(Writer(preset, BanList.load()).write, photo, 0, config.search)
    yield "1 caption", partial(write, 1, rng)
    yield "20 captions", partial(write, 20, rng)
    constraints = Constraints.parse(preset.vocabulary, ["frisbee", "red shirt"])
    yield "1 caption, 2 constraints", partial(write, 1, rng, constraints)

    tokens = rng.integers(4, model.vocabulary_size, (BATCH_SIZE, STEPS + 1), "int32")
    batch = photos | {"tokens": tokens, "style": np.zeros(BATCH_SIZE, "int32")}
    model.compile(keras.optimizers.AdamW())
    yield f"training step, {BATCH_SIZE} x {STEPS} words", partial(model.train_on_batch, batch)


if __name__ == "__main__":
    rows = [
        [name, job, *timed(work)]
        for name in ("senti_attend", "style_seqcvae")
        for job, work in jobs(Preset.load(find_preset(name)))
    ]
    print(table(["Preset", f"Work, on {keras.backend.backend()}", "First, s", "Then, ms"], rows))
