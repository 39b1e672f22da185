"""A trained detector with all it needs, stored as data that runs no code when loaded."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf
from PIL import Image

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.graph_ops import count, traced_for_any_size
from keras_stylecap.models.detector.attribute_detector import AttributeDetector
from keras_stylecap.models.detector.detector_settings import ResNetSettings
from keras_stylecap.models.stored_weights import LOAD_ERRORS, load_weights, weights_as_bytes
from keras_stylecap.vision.detector_config import CONFIG_FILE, WEIGHTS_FILE, DetectorConfig
from keras_stylecap.vision.features import Detections, NamedRegions
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_namer import RegionNamer
from keras_stylecap.vision.regions import Regions
from keras_stylecap.vision.resizing import resize_within
from keras_stylecap.vision.shipped_vectors import concept_matcher


class RegionFinder:
    def __init__(self, config: DetectorConfig) -> None:
        self.config = config
        self.model = AttributeDetector(
            len(config.classes), len(config.attributes), **config.model.model_dump()
        )
        self._fits = config.fits
        # Never with XLA: Grappler turns the loop of its NMS into ops that XLA refuses.
        self._forward = tf.function(
            lambda inputs: self.model(inputs), autograph=False, reduce_retracing=True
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

    @property
    def longest_side(self) -> int:
        """Of what `resize` gives."""
        resnet = self.config.model.resnet
        return resnet.long_side if resnet else self.encoder.size

    def resize(self, pixels: Tensor) -> Tensor:
        if resnet := self.config.model.resnet:
            return resize_within(pixels, resnet.short_side, resnet.long_side)
        return self.encoder.resize(pixels)

    def detect(self, resized: Tensor, encoder: ImageEncoder | None = None) -> Detections:
        """One photo's regions, for a captioner. `encoder` takes the place of this one's own."""
        inputs = self._inputs(resized, encoder)
        return self._kept(inputs, self._forward(inputs), 0, masked=True)

    def name(self, resized: Tensor, encoder: ImageEncoder | None = None) -> NamedRegions:
        """One photo's regions, for a reader."""
        inputs = self._inputs(resized, encoder)
        return self._named(inputs, self._forward(inputs), 0, masked=True)

    def find_each(self, inputs: Mapping[str, np.ndarray]) -> list[Regions]:
        """As `detect`, from a batch of the model's inputs."""
        output = self._forward(dict(inputs))
        photos = range(len(output["mask"]))
        return [self.as_regions(self._kept(inputs, output, photo, True)) for photo in photos]

    def name_each(self, inputs: Mapping[str, np.ndarray], masked: bool = True) -> list[Regions]:
        """As `name`, likewise. Average precision needs them unmasked."""
        output = self._forward(dict(inputs))
        photos = range(len(output["mask"]))
        return [self.as_shown(self._named(inputs, output, photo, masked)) for photo in photos]

    def as_shown(self, named: NamedRegions) -> Regions:
        """Without features."""
        boxes, labels, scores, attributes = map(np.asarray, named)
        labels, names = np.array([x.decode() for x in labels], str), self.config.attributes
        nothing = np.zeros((len(boxes), 0)), np.zeros(0)
        return Regions(boxes, labels, scores, attributes, np.array(names, str), *nothing)

    def as_regions(self, detections: Detections) -> Regions:
        arrays = {name: np.asarray(values) for name, values in detections._asdict().items()}
        labels = np.take(self.config.classes, arrays.pop("classes"))
        names = np.array(self.config.attributes, str)
        return Regions(labels=labels, attribute_names=names, **arrays)

    def as_detections(self, regions: Regions) -> Detections:
        classes = np.array([self.config.classes.index(x) for x in regions.labels], "int32")
        arrays = vars(regions) | {"classes": classes}
        return Detections(*(tf.constant(arrays[name]) for name in Detections._fields))

    def _inputs(self, resized: Tensor, encoder: ImageEncoder | None) -> dict[str, Tensor]:
        if self.config.model.resnet:
            return {"image": resized[None]}
        features = (encoder or self.encoder).encode([resized])[0]
        return {name: values[None] for name, values in features._asdict().items()}

    def _named(
        self, inputs: Mapping[str, Tensor], output: Mapping[str, Tensor], photo: int, masked: bool
    ) -> NamedRegions:
        found, settings = self._kept(inputs, output, photo, masked=False), self.config.model
        labels = tf.gather(self.config.classes, found.classes)
        named = NamedRegions(found.boxes, labels, found.scores, found.attributes)
        if self.namer:
            chances = output["attributes"][photo, : tf.size(labels)]
            chances = tf.where(chances > settings.attribute_threshold, chances, 0)
            named = self.namer(named, chances, inputs["grid"][photo])
        sure = tf.maximum(count(named.scores > settings.score_threshold), settings.min_regions)
        most = tf.minimum(sure, settings.max_regions) if masked else None
        return named.at(tf.range(tf.size(named.scores))[:most])

    def _kept(
        self, inputs: Mapping[str, Tensor], output: Mapping[str, Tensor], photo: int, masked: bool
    ) -> Detections:
        kept = count(output["mask"][photo] if masked else output["scores"][photo] > 0)
        own = {name: values[photo, :kept] for name, values in output.items()}
        has = own["attributes"] > self.config.model.attribute_threshold
        has &= tf.gather(self._fits, own["classes"])
        mean = tf.reduce_sum(own["features"], 0) / tf.cast(tf.maximum(kept, 1), tf.float32)
        return Detections(
            boxes=own["boxes"],
            classes=own["classes"],
            scores=own["scores"],
            attributes=tf.where(has, own["attributes"], 0),
            features=tf.cast(own["features"], tf.float16),
            pooled=tf.cast(inputs["pooled"][photo] if self.config.encoder else mean, tf.float16),
        )

    @cached_property
    def encoder(self) -> ImageEncoder:
        assert self.config.encoder
        return ImageEncoder(self.config.encoder)

    @cached_property
    def namer(self) -> Callable[..., NamedRegions] | None:
        matcher = self.config.model.open_vocabulary and concept_matcher(self.config.encoder)
        return traced_for_any_size(RegionNamer(self.config, matcher).__call__) if matcher else None

    def _files(self) -> dict[str, bytes]:
        # The variances in a ResNet's batch normalisation do not fit in float16.
        dtype = "float32" if self.config.model.resnet else "float16"
        return {
            WEIGHTS_FILE: weights_as_bytes(self.model, dtype),
            CONFIG_FILE: f"{self.config.model_dump_json(indent=1)}\n".encode(),
        }


def scaled_for(resnet: ResNetSettings, photo: Image.Image) -> dict[str, np.ndarray]:
    """A photo as a ResNet detector's inputs."""
    image = np.asarray(resize_within(np.asarray(photo), resnet.short_side, resnet.long_side))
    return {"image": image, "image_size": np.array(image.shape[:2], "int32")}
