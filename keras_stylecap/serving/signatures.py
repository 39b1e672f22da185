"""The functions that a server calls.

Each row runs by itself, beside the others, so that not even rounding depends on its neighbours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.writer import Writer
from keras_stylecap.serving import protocol
from keras_stylecap.serving.graph_constraints import GraphConstraints, typed
from keras_stylecap.serving.graph_grounding import GraphGrounding
from keras_stylecap.serving.graph_tools import first_error, fitted, index_in
from keras_stylecap.serving.graph_viewer import GraphViewer, Resized
from keras_stylecap.serving.graph_writer import GraphWriter, Job
from keras_stylecap.serving.pool import select
from keras_stylecap.serving.protocol import CONSTRAINED, DETECT, NO_CAPTION, SAMPLE

Row = dict[str, Tensor]

MOST_ATTRIBUTES = 8  # Of one region.
_ROWS_AT_ONCE = 8


class Signatures:
    def __init__(self, writer: Writer, n: int, xla: bool) -> None:
        self.preset, self.n = writer.preset, n
        self.viewer, self.writer = GraphViewer(self.preset, xla), GraphWriter(writer, xla)
        finder = self.preset.finder
        has_attributes = finder is not None and bool(finder.config.attributes)
        self.grounding = (
            GraphGrounding(self.preset, self.writer.vocabulary) if has_attributes else None
        )

    def traced(self) -> dict[str, Any]:
        names = [name for name in protocol.INPUTS if name != DETECT or self.preset.finder]
        return {name: self._batched(name) for name in names}

    def _batched(self, name: str) -> Any:
        answer = self._detect if name == DETECT else partial(self._caption, name)

        def signature(**rows: Tensor) -> Row:
            sizes = [tf.size(values) for values in rows.values()]
            message = "Every input needs one value for each photo."
            with tf.control_dependencies([tf.debugging.assert_equal(sizes, sizes[0], message)]):
                files = tf.identity(rows.pop("image_bytes"))
            # One at a time, since a photo at full size can take a gigabyte.
            photos = _each(self.viewer.resized, files, at_once=1)
            return _each(lambda row: answer(row[0], **row[1]), (photos, rows), _ROWS_AT_ONCE)

        specs = {
            key: tf.TensorSpec([None], tf.int64 if key == "seed" else tf.string, key)
            for key in protocol.INPUTS[name]
        }
        return tf.function(signature, autograph=False).get_concrete_function(**specs)

    def _caption(
        self,
        name: str,
        photo: Resized,
        style: Tensor,
        seed: Tensor = 0,
        include: Tensor | None = None,
        avoid: Tensor | None = None,
    ) -> Row:
        n = self.n if name == SAMPLE else 1
        voices = protocol.voices(self.preset.config, self.preset.vocabulary, name, n)
        voice, style_error = self._voice(style)
        given, words_error = GraphConstraints.none(), tf.constant("")
        if name == CONSTRAINED:
            given, words_error = self.writer.vocabulary.parse(include, avoid)

        def write() -> Row:
            may_include = name == CONSTRAINED or self.grounding is not None
            job = Job(self.writer, voices, voice, self.viewer.view(photo), seed, n, may_include)
            table = self.writer.table(given, job.style)
            if self.grounding:
                pool = self.grounding.write(job, given)
            else:
                pool, _ = job.candidates(table, n, tf.constant(0))
            best, scores = select(pool, n, job.setting(lambda s: float(s.overlap_penalty)))
            error = first_error(
                (
                    ~job.can_keep(table),
                    "No caption in this style can keep these constraints, because of the ban "
                    "list, the style's own words, grammar, their length or a word to avoid.",
                ),
                (best.size == 0, f"{NO_CAPTION} that keeps the constraints. Ask for less."),
            )
            texts = self.writer.vocabulary.texts(best.tokens)
            return {"captions": fitted(texts, n), "scores": fitted(scores, n), "error": error}

        error = first_error(*((x != "", x) for x in (style_error, words_error, photo.error)))
        blank = {"captions": tf.zeros([n], tf.string), "scores": tf.zeros([n]), "error": error}
        row: Row = tf.cond(error == "", write, lambda: blank)
        return row if name == SAMPLE else {key: tf.reshape(x, []) for key, x in row.items()}

    def _voice(self, style: Tensor) -> tuple[Tensor, Tensor]:
        config = self.preset.config
        if config.has_detector and len(config.styles) == 1:
            return tf.constant(0), tf.constant("")
        name = tf.strings.strip(typed(style))
        name = tf.where(name == "", config.default_style, name)
        voice = index_in(tf.constant(list(config.styles)), name)
        message = "Unknown style '" + name + f"'. This model has: {', '.join(config.styles)}."
        return tf.ensure_shape(voice, []), first_error((voice < 0, message))

    def _detect(self, photo: Resized) -> Row:
        assert self.preset.finder
        detector = self.preset.finder.config
        found = self.viewer.view(photo).detections
        padded = tf.pad(found.attributes, [[0, 0], [0, MOST_ATTRIBUTES]])
        likeliest, which = tf.math.top_k(padded, MOST_ATTRIBUTES)
        names = tf.gather([*detector.attributes, *[""] * MOST_ATTRIBUTES], which)
        regions = {
            "boxes": found.boxes * tf.cast(tf.tile(tf.reverse(photo.size, [0]), [2]), tf.float32),
            "labels": tf.gather(detector.classes, found.classes),
            "scores": found.scores,
            "attributes": tf.where(likeliest > 0, names, ""),
            "attribute_scores": likeliest,
        }
        most = detector.model.max_regions
        real = tf.where(photo.error == "", most, 0)
        return {key: fitted(x[:real], most) for key, x in regions.items()} | {"error": photo.error}


def _each(function: Callable[[Any], Any], rows: Any, at_once: int) -> Any:
    one_row = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape[1:], x.dtype), rows)
    traced = tf.function(function, autograph=False).get_concrete_function(one_row)
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, traced.structured_outputs)
    return tf.map_fn(traced, rows, fn_output_signature=specs, parallel_iterations=at_once)
