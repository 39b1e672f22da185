"""A trained detector with all it needs, stored as data that runs no code when loaded."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.models.detector.attribute_detector import AttributeDetector
from keras_stylecap.models.detector.detector_settings import LEAST_SIDE, ResNetSettings
from keras_stylecap.models.stored_weights import LOAD_ERRORS, load_weights, weights_as_bytes
from keras_stylecap.vision.detector_config import CONFIG_FILE, WEIGHTS_FILE, DetectorConfig
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.regions import Regions


class RegionFinder:
    def __init__(self, config: DetectorConfig) -> None:
        self.config = config
        self.model = AttributeDetector(
            len(config.classes), len(config.attributes), **config.model.model_dump()
        )
        self.fits = np.array(
            [[config.table.fits(a, label) for a in config.attributes] for label in config.classes]
        )

    @classmethod
    def load(cls, folder: Path, **thresholds: float | None) -> Self:
        config = DetectorConfig.load(folder)
        finder = cls(config.changed(model=config.model.changed(**thresholds)))
        try:
            load_weights(finder.model, folder / WEIGHTS_FILE)
        except LOAD_ERRORS as error:
            raise DataError(f"The detector in {folder} is damaged: {error}") from error
        return finder

    def save(self, folder: Path) -> None:
        for name, content in self._files().items():
            write_whole(folder / name, content)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(self._files().values())).hexdigest()[:16]

    def resize(self, photo: Image.Image) -> np.ndarray:
        resnet = self.config.model.resnet
        return scaled_for(resnet, photo)["image"] if resnet else self.encoder.resize(photo)

    def find(self, pixels: np.ndarray) -> Regions:
        """The regions of a photo from `resize`."""
        if self.config.model.resnet:
            inputs = {"image": pixels}
        else:
            inputs = self.encoder.encode([pixels])[0]._asdict()
        return self.find_each({name: value[None] for name, value in inputs.items()})[0]

    def find_each(self, inputs: Mapping[str, np.ndarray], masked: bool = True) -> list[Regions]:
        """The regions of a batch of the model's inputs. Average precision needs them unmasked."""
        config, found = self.config, self.model.predict_on_batch(dict(inputs))
        results = []
        for photo, mask in enumerate(found["mask"] if masked else found["scores"] > 0):
            own = {name: values[photo][mask] for name, values in found.items()}
            likely = own["attributes"] > config.model.attribute_threshold
            mean = own["features"].sum(axis=0) / max(mask.sum(), 1)
            results.append(
                Regions(
                    boxes=own["boxes"],
                    labels=np.take(config.classes, own["classes"]),
                    scores=own["scores"],
                    attributes=own["attributes"] * likely * self.fits[own["classes"]],
                    attribute_names=np.array(config.attributes, str),
                    features=own["features"].astype("float16"),
                    pooled=(inputs["pooled"][photo] if config.encoder else mean).astype("float16"),
                )
            )
        return results

    @cached_property
    def encoder(self) -> ImageEncoder:
        assert self.config.encoder
        return ImageEncoder(self.config.encoder)

    def _files(self) -> dict[str, bytes]:
        # The variances in a ResNet's batch normalisation do not fit in float16.
        dtype = "float32" if self.config.model.resnet else "float16"
        return {
            WEIGHTS_FILE: weights_as_bytes(self.model, dtype),
            CONFIG_FILE: f"{self.config.model_dump_json(indent=1)}\n".encode(),
        }


def scaled_for(resnet: ResNetSettings, photo: Image.Image) -> dict[str, np.ndarray]:
    """A photo as a ResNet detector's inputs."""
    scale = min(resnet.short_side / min(photo.size), resnet.long_side / max(photo.size))
    width, height = (max(round(side * scale), LEAST_SIDE) for side in photo.size)
    image = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR))
    return {"image": image, "image_size": np.array([height, width], "int32")}
