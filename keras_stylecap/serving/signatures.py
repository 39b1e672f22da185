"""The functions that a server calls.

Each row runs by itself, beside the others, so that not even rounding depends on its neighbours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.graph_ops import distinct, first_error, index_in, pad_or_cut, traced
from keras_stylecap.presets.preset import Preset
from keras_stylecap.serving import protocol
from keras_stylecap.serving.photo_decoding import decode_photo
from keras_stylecap.serving.protocol import (
    CONSTRAINED,
    DEFAULT,
    DETECT,
    MAX_TEXT_BYTES,
    NO_CAPTION,
    SAMPLE,
    STYLES,
    SUBJECT,
)
from keras_stylecap.serving.stored_tables import StoredTables
from keras_stylecap.serving.typed_text import TextParser
from keras_stylecap.vision.feature_extractor import PhotoFeatures
from keras_stylecap.vision.resizing import OVERSAMPLING

Row = dict[str, Tensor]

MOST_ATTRIBUTES = 8  # Of one region.
_ROWS_AT_ONCE = 8
# Each output's field of `Captions`, and its type.
_OUTPUTS = {
    "captions": ("texts", tf.string),
    "sentences": ("sentences", tf.string),
    "scores": ("scores", tf.float32),
    "confidence": ("confidence", tf.float32),
    "finished": ("finished", tf.bool),
    "retrieved": ("retrieved", tf.bool),
}


class ResizedPhoto(NamedTuple):
    pixels: Tensor  # Padded to one shape, so that a batch can hold them.
    extent: Tensor  # [2], the height and width without the padding
    size: Tensor  # [2], those of the upright photo
    error: Tensor


class Signatures:
    def __init__(self, preset: Preset, pipeline: CaptionPipeline, n: int) -> None:
        self.preset, self.pipeline, self.n = preset, pipeline, n
        self.parser = TextParser("".join([*pipeline.vocabulary.words, *preset.config.styles]))
        if encoder := pipeline.extractor.encoder:
            encoder.forward  # noqa: B018 (its weights must be made outside any trace)
        if preset.finder:
            preset.finder.namer  # noqa: B018 (likewise)
        # Traced once for all signatures.
        self._resized, self._features = traced(self._resize), traced(self._extract)
        self._written, self._tables = traced(self._write), StoredTables()

    def traced(self) -> dict[str, Any]:
        names = protocol.signatures_of(self.preset.config)
        return {name: self._tables.read_by(self._batched(name)) for name in names}

    def _resize(self, file: Tensor) -> ResizedPhoto:
        side = self.pipeline.extractor.longest_side
        photo, size, error = decode_photo(file, OVERSAMPLING * side)
        photo = tf.cond(error == "", lambda: photo, lambda: tf.zeros((1, 1, 3), tf.uint8))
        pixels = self.pipeline.extractor.resize(photo)
        padded = tf.image.pad_to_bounding_box(pixels, 0, 0, side, side)
        return ResizedPhoto(padded, tf.shape(pixels)[:2], size, error)

    def _extract(self, photo: ResizedPhoto) -> PhotoFeatures:
        return self.pipeline.extractor(self._unpadded(photo))

    def _unpadded(self, photo: ResizedPhoto) -> Tensor:
        is_square = self.pipeline.extractor.encoder
        return photo.pixels if is_square else photo.pixels[: photo.extent[0], : photo.extent[1]]

    def _batched(self, name: str) -> Any:
        own: dict[str, Callable[..., Row]] = {DETECT: self._detect, STYLES: self._styles}
        answer = own.get(name, partial(self._caption, name))

        def signature(**rows: Tensor) -> Row:
            sizes = [tf.size(values) for values in rows.values()]
            message = "Every input needs one value for each photo."
            with tf.control_dependencies([tf.debugging.assert_equal(sizes, sizes[0], message)]):
                files = tf.identity(rows.pop("image_bytes"))
            # One at a time, since a photo at full size can take a gigabyte.
            photos = _each(self._resized, files, at_once=1)
            return _each(lambda row: answer(row[0], **row[1]), (photos, rows), _ROWS_AT_ONCE)

        specs = {
            key: tf.TensorSpec([None], tf.int64 if key == "seed" else tf.string, key)
            for key in protocol.INPUTS[name]
        }
        return traced(signature).get_concrete_function(**specs)

    def _caption(
        self,
        name: str,
        photo: ResizedPhoto,
        style: Tensor,
        seed: Tensor = 0,
        include: Tensor | None = None,
        avoid: Tensor | None = None,
        subject: Tensor | None = None,
    ) -> Row:
        n = self.n if name == SAMPLE else 1
        index, style_error = self._style_indices(self.parser.normalised(style)[None])
        constraints, words_error = None, tf.constant("")
        if name == CONSTRAINED:
            constraints, words_error = self.parser.constraints(include, avoid)
        elif name == SUBJECT:
            constraints, words_error = self.parser.subject(subject)
        error = first_error(*((x != "", x) for x in (style_error, words_error, photo.error)))
        if constraints and name == CONSTRAINED:
            checked = partial(self.pipeline.error, constraints, self._options(name, index[0], n))
            error = tf.cond(error == "", checked, partial(tf.identity, error))

        def write() -> Row:
            return self._written(name, n, self._features(photo), index[0], seed, constraints)

        row = _unless(error, write, n)
        return row if name == SAMPLE else {key: tf.reshape(x, []) for key, x in row.items()}

    def _styles(self, photo: ResizedPhoto, styles: Tensor) -> Row:
        """Has a place for each of the model's styles, since a batch's rows need one shape."""
        known = self.pipeline.styles
        indices, style_error = self._style_indices(self.parser.names(styles))
        is_long = tf.strings.length(styles) > MAX_TEXT_BYTES
        error = first_error(
            (is_long, f"styles has a limit of {MAX_TEXT_BYTES:,} bytes."),
            *((x != "", x) for x in (style_error, photo.error)),
        )

        def write() -> Row:
            one_style = partial(self._written, DEFAULT, 1, self._features(photo))
            rows = _each(lambda index: one_style(index, 0, None), indices, _ROWS_AT_ONCE)
            # The only error is that of no caption, so any one stands for all.
            errors = pad_or_cut(rows["error"][rows["error"] != ""], 1)
            return {key: pad_or_cut(rows[key][:, 0], len(known)) for key in _OUTPUTS} | {
                "error": errors[0]
            }

        names = tf.gather(known, indices[: tf.where(error == "", len(known), 0)])
        return _unless(error, write, len(known)) | {"styles": pad_or_cut(names, len(known))}

    def _write(
        self,
        name: str,
        n: int,
        photo: PhotoFeatures,
        index: Tensor,
        seed: Tensor,
        constraints: Constraints | None,
    ) -> Row:
        options = self._options(name, index, n)
        best = self.pipeline(photo, options, n, tf.as_string(seed), constraints)
        message = f"{NO_CAPTION} that keeps the constraints. Ask for less."
        outputs = {key: pad_or_cut(getattr(best, field), n) for key, (field, _) in _OUTPUTS.items()}
        return outputs | {"error": first_error((tf.size(best.scores) == 0, message))}

    def _options(self, name: str, index: Tensor, n: int) -> SelectedOptions:
        return SelectedOptions(protocol.style_options(self.preset.config, name, n), index)

    def _style_indices(self, names: Tensor) -> tuple[Tensor, Tensor]:
        """Of the different ones among the normalised `names`, and an error if one is unknown."""
        config, names = self.preset.config, tf.strings.strip(names)
        names = distinct(tf.where(names == "", config.default_style, names))
        indices = index_in(tf.constant(list(config.styles)), names)
        worst = tf.argmin(indices)
        known = ", ".join(config.styles)
        message = "Unknown style '" + names[worst] + f"'. This model has: {known}."
        return tf.ensure_shape(indices, [None]), first_error((indices[worst] < 0, message))

    def _detect(self, photo: ResizedPhoto) -> Row:
        assert self.preset.finder
        detector, extractor = self.preset.finder.config, self.pipeline.extractor
        found = self.preset.finder.name(self._unpadded(photo), extractor.encoder)
        padded = tf.pad(found.attributes, [[0, 0], [0, MOST_ATTRIBUTES]])
        likeliest, which = tf.math.top_k(padded, MOST_ATTRIBUTES)
        names = tf.gather([*detector.attributes, *[""] * MOST_ATTRIBUTES], which)
        regions = {
            "boxes": found.boxes * tf.cast(tf.tile(tf.reverse(photo.size, [0]), [2]), tf.float32),
            "labels": found.labels,
            "scores": found.scores,
            "attributes": tf.where(likeliest > 0, names, ""),
            "attribute_scores": likeliest,
        }
        most = detector.model.max_regions
        real = tf.where(photo.error == "", most, 0)
        return {key: pad_or_cut(x[:real], most) for key, x in regions.items()} | {
            "error": photo.error
        }


def _unless(error: Tensor, write: Callable[[], Row], length: int) -> Row:
    blank = {key: tf.zeros([length], dtype) for key, (_, dtype) in _OUTPUTS.items()}
    row: Row = tf.cond(error == "", write, lambda: blank | {"error": error})
    return row


def _each(function: Callable[[Any], Any], rows: Any, at_once: int) -> Any:
    one_row = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape[1:], x.dtype), rows)
    concrete = traced(function).get_concrete_function(one_row)
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, concrete.structured_outputs)
    return tf.map_fn(concrete, rows, fn_output_signature=specs, parallel_iterations=at_once)
