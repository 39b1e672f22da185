"""The requests that TF Serving replays before it lets a new version answer."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog, PredictLog

from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.search_settings import StyleOptions
from keras_stylecap.generation.word_rules import FORBIDDEN
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.serving.grpc_transport import predict_request
from keras_stylecap.serving.protocol import CONSTRAINED, INPUTS, signatures_of, style_options

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"


def write_warmup(version: Path, pipeline: CaptionPipeline, config: PresetConfig) -> None:
    path = version / WARMUP_FILE
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as file:
        for signature, rows in _requests(pipeline, config):
            inputs = {key: [row[key] for row in rows] for key in INPUTS[signature]}
            log = PredictLog(request=predict_request("", signature, inputs))
            file.write(PredictionLog(predict_log=log).SerializeToString())


def read_warmup(version: Path) -> list[Any]:
    records = tf.data.TFRecordDataset(str(version / WARMUP_FILE)).as_numpy_iterator()
    return [PredictionLog.FromString(record).predict_log.request for record in records]


def _requests(
    pipeline: CaptionPipeline, config: PresetConfig
) -> Iterator[tuple[str, list[dict[str, object]]]]:
    """Every search is run once, since a server prepares each when it is first needed."""
    rules, photo = pipeline.rules, io.BytesIO()
    Image.radial_gradient("L").save(photo, "JPEG")
    plain = {"image_bytes": photo.getvalue(), "seed": 0, "include": "", "avoid": ""}
    plain |= {"styles": ",".join(pipeline.styles), "subject": "Sun"}
    for signature in signatures_of(config):
        searches = _one_style_for_each_search(pipeline.decoder, style_options(config, signature, 1))
        for index in searches if "style" in INPUTS[signature] else [0]:
            rows = [plain | {"style": pipeline.styles[index]}]
            if signature == CONSTRAINED:
                may_begin = tf.gather(rules.next_state[index], rules.kind) != FORBIDDEN
                words = pipeline.lookup.tokens[may_begin][:1].numpy()
                rows += [rows[0] | {"include": word} for word in words]
            yield signature, rows


def _one_style_for_each_search(decoder: Decoder, choices: list[StyleOptions]) -> list[int]:
    """A style with stored lines may not search at all, so any other is taken before it."""
    first: dict[object, int] = {}
    for index, choice in sorted(enumerate(choices), key=lambda item: item[1].search.retrieve):
        first.setdefault((decoder.plan(choice), decoder.voice_of.get(index)), index)
    return [*first.values()]
