"""SigLIP's image tower in 8 bits, run by LiteRT.

Each kernel has a scale for each output. LiteRT scales each token's activations as they come, so
no photo affects another.
"""

import logging
import threading
import zlib
from contextlib import nullcontext, suppress
from functools import partial

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from keras_stylecap.core.files import write_whole
from keras_stylecap.core.hub import asset
from keras_stylecap.core.runtime import quietly
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.core.workers import is_beside_others, usable_cores
from keras_stylecap.graph_ops import traced
from keras_stylecap.vision import siglip
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.smoothing import smoothed

_VERSION = 1  # Raise it when `quantised` or the statistics for smoothing change.
_CHECKSUM_BYTES = 4
_MOST_THREADS = 8  # They spin while they wait, and a container may see cores that it cannot use.

logger = logging.getLogger(__name__)


class Int8Tower:
    """As `SiglipImageTower.call`, for pixels of `size` a side. Threads may share it.

    A photo by itself gets every core. Of many photos, two get half each, which wastes less.
    """

    def __init__(self, spec: EncoderSpec, size: int) -> None:
        model, cores = _kept_or_made(spec, size), min(usable_cores(), _MOST_THREADS)
        self._alone = _Interpreters(model, 1, cores)
        self._beside_others = _Interpreters(model, 2, cores // 2) if cores > 1 else self._alone

    def __call__(self, pixels: Tensor) -> tuple[np.ndarray, np.ndarray]:
        run = self._beside_others if is_beside_others() else self._alone
        grids, pooled = zip(*map(run, np.asarray(pixels)), strict=True)
        return np.concatenate(grids), np.concatenate(pooled)


class _Interpreters:
    """Each is made when it is first needed, since it repacks the weights into a copy of its own."""

    def __init__(self, model: bytes, most: int, threads: int) -> None:
        self._made = partial(Interpreter, model_content=model, num_threads=threads)
        self._turns, self._idle = threading.Semaphore(most), list[Interpreter]()
        self._is_first = True

    def __call__(self, square: np.ndarray) -> list[np.ndarray]:
        with self._turns:
            try:
                interpreter = self._idle.pop()
            except IndexError:
                with quietly() if self._is_first else nullcontext():  # It announces itself once.
                    interpreter, self._is_first = self._made(), False
                    interpreter.allocate_tensors()
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], square[None])
            interpreter.invoke()
            found = [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]
            self._idle.append(interpreter)
            return found


def quantised(spec: EncoderSpec, size: int) -> bytes:
    """The tower as a LiteRT model.

    The converter sees most weights as inputs, which then become constants. Given the weights, it
    would need 7 GB, and fold each norm's scale into the next kernel, which triples the error.
    """
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils

    constants, later = {}, {}
    stored = siglip.stored_tensors(siglip.image_checkpoint(spec), siglip.IMAGE_PREFIX)
    for name, values in smoothed(stored, spec.name):
        if values.ndim == 2 and name.endswith(".weight") and not name.startswith("embeddings"):
            scale = np.maximum(np.abs(values).max(axis=0) / 127, np.finfo("float32").tiny)
            later[name] = np.rint(values / scale).T.astype("int8", order="C"), scale
        elif "norm" in name:
            later[name] = values[None], None  # A vector would be moved into the next layer.
        else:
            constants[name] = values

    def call(pixels: Tensor, weights: list[Tensor]) -> tuple[Tensor, Tensor]:
        pairs = zip(later, weights, strict=True)
        given = {name: x if "norm" in name else tf.transpose(x) for name, x in pairs}
        tower = siglip.SiglipImageTower(given | tf.nest.map_structure(tf.constant, constants))
        tower.gelu = lambda x: tf.nn.gelu(x, approximate=True)  # The form that LiteRT fuses.
        return tower.call(pixels)

    specs = [tf.TensorSpec(values.shape, name=name) for name, (values, _) in later.items()]
    function = traced(call).get_concrete_function(
        tf.TensorSpec([1, size, size, 3], tf.uint8, "pixels"), specs
    )
    with quietly():
        graph = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    model = flatbuffer_utils.convert_bytearray_to_object(graph)
    [graph] = model.subgraphs
    for index in graph.inputs[1:]:
        tensor, buffer = graph.tensors[index], schema.BufferT()
        values, scale = later[tensor.name.decode()]
        buffer.data, tensor.buffer = values.ravel().view("uint8"), len(model.buffers)
        model.buffers.append(buffer)
        if scale is not None:
            tensor.type, tensor.quantization = (
                schema.TensorType.INT8,
                schema.QuantizationParametersT(),
            )
            tensor.quantization.scale = scale
            tensor.quantization.zeroPoint = np.zeros(len(scale), "int64")
    graph.inputs = graph.inputs[:1]
    for operator in graph.operators:
        if isinstance(operator.builtinOptions, schema.FullyConnectedOptionsT):
            operator.builtinOptions.asymmetricQuantizeInputs = True
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _kept_or_made(spec: EncoderSpec, size: int) -> bytes:
    """The file ends in its checksum, since LiteRT would run damaged weights in silence."""
    path = asset(spec.name, spec.revision, f"int8-{size}-v{_VERSION}.tflite")
    with suppress(OSError):
        stored = path.read_bytes()
        if stored and stored[-_CHECKSUM_BYTES:] == _checksum(memoryview(stored)[:-_CHECKSUM_BYTES]):
            return stored
    model = quantised(spec, size)
    model += _checksum(model)
    try:
        write_whole(path, model)
    except OSError as error:
        logger.warning("Cannot write %s (%s), so each start is slower.", path, error.strerror)
    return model


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
