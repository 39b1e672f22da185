"""Measures the ranges of SigLIP's activations, by which its int8 tower is smoothed."""

import random
from pathlib import Path

import numpy as np
import typer
from safetensors.numpy import save

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.smoothing import READERS, statistics_file

PHOTOS = 32


@reporting_errors()
def main(config_file: ConfigFile, data: DataFolder = Path()) -> None:
    """The photos are drawn from the config's training data."""
    import_tensorflow_quietly()
    from keras_stylecap.training.config import TrainingConfig
    from keras_stylecap.training.corpus import read_all
    from keras_stylecap.vision import siglip
    from keras_stylecap.vision.image_encoder import ImageEncoder

    config, statistics = TrainingConfig.from_yaml(config_file), {}

    class Measured(siglip.SiglipImageTower):
        def _dense(self, x: Tensor, name: str) -> Tensor:
            if name.startswith("encoder.") and any(name.endswith(r[0]) for r in READERS.values()):
                rows = np.reshape(x, (-1, siglip.WIDTH))
                mean = rows.mean(axis=0)
                statistics[name] = np.array([mean, np.abs(rows - mean).max(axis=0)], "float16")
            return super()._dense(x, name)

    encoder = ImageEncoder(config.encoder)
    photos = sorted({record.photo for record in read_all(config.data.train, data)})
    drawn = map(load_photo, random.Random(0).sample(photos, PHOTOS))
    weights = siglip.stored_variables(siglip.image_checkpoint(encoder.spec), siglip.IMAGE_PREFIX)
    Measured(weights).call(np.stack([encoder.resize(np.asarray(photo)) for photo in drawn]))
    write_whole(path := statistics_file(encoder.spec.name), save(statistics))
    print(f"Wrote {path}")


if __name__ == "__main__":
    typer.run(main)
