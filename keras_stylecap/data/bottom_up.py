"""The region features that Anderson et al. (2018) published, as tab-separated base64."""

import base64
import logging
import os
from collections.abc import Iterator

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.vision.regions import Regions

logger = logging.getLogger(__name__)


def read_bottom_up(path: str | os.PathLike[str]) -> Iterator[tuple[str, Regions]]:
    """Each row's image id and regions, which a model trained on such features can caption.

    A damaged row is passed over with a warning: the published files repeat theirs intact.
    """
    depth = 0
    with open(path, encoding="utf-8-sig", errors="replace") as file:  # Too large to read whole.
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                row = _parsed(line, depth)
            except ValueError as error:
                logger.warning("Line %d of %s left out: %s.", number, os.fspath(path), error)
                continue
            depth = len(row[1].pooled)
            yield row
    if not depth:
        raise DataError(
            f"{os.fspath(path)} has no row of image_id, image_w, image_h, num_boxes, boxes and "
            "features, with tabs between them."
        )


def _parsed(line: str, depth: int) -> tuple[str, Regions]:
    image_id, width, height, count, *encoded = line.strip().split("\t")
    boxes, features = (
        np.frombuffer(base64.b64decode(text, validate=True), "<f4").reshape(int(count), -1)
        for text in encoded
    )
    if depth not in (0, features.shape[1]):
        raise ValueError(f"its features are {features.shape[1]} wide, and earlier ones {depth}")
    size = [float(width), float(height)] * 2
    if min(size) <= 0 or not np.isfinite(features).all():
        raise ValueError("its size is not positive, or its features are not finite")
    return image_id.strip(), Regions(
        boxes=boxes.reshape(len(features), 4) / size,
        labels=np.full(len(boxes), ""),
        scores=np.ones(len(boxes)),
        attributes=np.zeros((len(boxes), 0)),
        attribute_names=np.array([], str),
        features=features.astype("float16"),
        pooled=features.mean(axis=0).astype("float16"),
    )
