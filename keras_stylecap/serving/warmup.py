"""The requests that TF Serving replays before it lets a new version answer."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog, PredictLog

from keras_stylecap.generation.pipeline import CaptionPipeline
from keras_stylecap.generation.word_rules import FORBIDDEN
from keras_stylecap.serving.grpc_transport import predict_request
from keras_stylecap.serving.protocol import CONSTRAINED, DETECT, INPUTS

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"


def write_warmup(version: Path, pipeline: CaptionPipeline, signatures: Iterable[str]) -> None:
    path = version / WARMUP_FILE
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as file:
        for signature, rows in _requests(pipeline, signatures):
            inputs = {key: [row[key] for row in rows] for key in INPUTS[signature]}
            log = PredictLog(request=predict_request("", signature, inputs))
            file.write(PredictionLog(predict_log=log).SerializeToString())


def read_warmup(version: Path) -> list[Any]:
    records = tf.data.TFRecordDataset(str(version / WARMUP_FILE)).as_numpy_iterator()
    return [PredictionLog.FromString(record).predict_log.request for record in records]


def _requests(
    pipeline: CaptionPipeline, signatures: Iterable[str]
) -> Iterator[tuple[str, list[dict[str, object]]]]:
    """Every search is run once, since XLA compiles each when it is first needed."""
    rules, photo = pipeline.rules, io.BytesIO()
    Image.radial_gradient("L").save(photo, "JPEG")
    plain = {"image_bytes": photo.getvalue(), "seed": 0, "include": "", "avoid": ""}
    for signature in signatures:
        for index, style in enumerate(pipeline.styles[: 1 if signature == DETECT else None]):
            rows = [plain | {"style": style, "subject": "Sun"}]
            if signature == CONSTRAINED:
                may_begin = tf.gather(rules.next_state[index], rules.kind) != FORBIDDEN
                words = pipeline.lookup.tokens[may_begin][:1].numpy()
                rows += [rows[0] | {"include": word} for word in words]
            yield signature, rows
