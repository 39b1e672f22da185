"""`Viewer` as graph ops: from one file's bytes to what the captioner sees.

N regions, A attributes.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.seeded_draws import checksum
from keras_stylecap.models.detector.detector_settings import LEAST_SIDE
from keras_stylecap.presets.preset import Preset
from keras_stylecap.serving.graph_tools import count, fitted, shared
from keras_stylecap.serving.photo_decoding import decode_photo
from keras_stylecap.serving.resizing import resize
from keras_stylecap.vision.features import area_shares
from keras_stylecap.vision.image_encoder import ImageEncoder


class Resized(NamedTuple):
    pixels: Tensor  # Padded to one shape, so that a batch can hold them.
    extent: Tensor  # [2], the height and width without the padding
    size: Tensor  # [2], those of the upright photo
    error: Tensor


class Detections(NamedTuple):
    """Best first, and without the rows that the detector masks."""

    boxes: Tensor  # [N, 4]
    classes: Tensor  # [N]
    scores: Tensor  # [N]
    attributes: Tensor  # [N, A], 0 for what the region does not have


class GraphView(NamedTuple):
    inputs: dict[str, Tensor]  # A batch of one.
    checksum: Tensor
    detections: Detections | None


class GraphViewer:
    def __init__(self, preset: Preset, xla: bool) -> None:
        self.config, self.finder = preset.config, preset.finder
        self.resnet = self.finder.config.model.resnet if self.finder else None
        spec = self.finder.config.encoder if self.finder else self.config.encoder
        self.crop = spec is not None and spec.resize == "center_crop"
        if spec:
            self.side = spec.image_size
            self._encode = shared(ImageEncoder(spec).forward, xla)
        else:
            assert self.resnet
            self.side = self.resnet.long_side
        if self.finder:
            model = self.finder.model
            # Never with XLA: Grappler turns the loop of its NMS into ops that XLA refuses.
            self._detect = shared(lambda inputs: model(inputs))
        self.resized, self.view = shared(self._resized), shared(self._view)

    def _resized(self, file: Tensor) -> Resized:
        photo, error = decode_photo(file)
        photo = tf.cond(error == "", lambda: photo, lambda: tf.zeros((1, 1, 3), tf.uint8))
        size, extent = tf.shape(photo)[:2], tf.constant([self.side] * 2)
        if self.resnet:
            sides = tf.cast(size, tf.float64)
            limits = [self.resnet.short_side, self.resnet.long_side]
            scale = tf.reduce_min(limits / tf.sort(sides))
            extent = tf.maximum(tf.cast(tf.round(sides * scale), tf.int32), LEAST_SIDE)
        pixels = resize(photo, extent, self.crop)
        padded = tf.image.pad_to_bounding_box(pixels, 0, 0, self.side, self.side)
        return Resized(tf.ensure_shape(padded, [None, None, 3]), extent, size, error)

    def _view(self, photo: Resized) -> GraphView:
        if self.resnet:
            pixels = photo.pixels[: photo.extent[0], : photo.extent[1]]
            seen = {"image": pixels[None]}
        else:
            pixels = photo.pixels
            grid, pooled = map(_as_cached, self._encode(pixels[None]))
            seen = {"grid": grid, "pooled": pooled}
        inputs, detections = self._regions(seen) if self.finder else (self._cells(**seen), None)
        return GraphView(inputs, checksum(pixels), detections)

    def _cells(self, grid: Tensor, pooled: Tensor) -> dict[str, Tensor]:
        shares = area_shares(grid.shape[1], self.config.grid_size or grid.shape[1])
        grid = tf.einsum("xw,bywd->byxd", shares, tf.einsum("yh,bhwd->bywd", shares, grid))
        return {"regions": tf.reshape(grid, [1, len(shares) ** 2, -1]), "pooled": pooled}

    def _regions(self, seen: dict[str, Tensor]) -> tuple[dict[str, Tensor], Detections]:
        assert self.finder
        assert self.config.regions
        output = self._detect(seen)
        kept = count(output["mask"])
        found = {name: rows[0, :kept] for name, rows in output.items()}
        has = found["attributes"] > self.finder.config.model.attribute_threshold
        has &= tf.gather(tf.cast(self.finder.fits, tf.bool), found["classes"])
        rows = {
            "regions": _as_cached(found["features"]),
            "region_mask": tf.ones([kept]),
            "region_attributes": tf.cast(has, tf.float32),
        }
        inputs = {name: fitted(x, self.config.regions.count)[None] for name, x in rows.items()}
        mean = tf.reduce_sum(found["features"], 0) / tf.cast(tf.maximum(kept, 1), tf.float32)
        inputs["pooled"] = seen.get("pooled", _as_cached(mean)[None])
        attributes = tf.where(has, found["attributes"], 0)
        return inputs, Detections(found["boxes"], found["classes"], found["scores"], attributes)


def _as_cached(features: Tensor) -> Tensor:
    return tf.cast(tf.cast(features, tf.float16), tf.float32)
