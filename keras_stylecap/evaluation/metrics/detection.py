"""How well boxes and attributes are found. Scores are on the x100 scale."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from keras_stylecap.data.labelled_boxes import BoxedPhoto
from keras_stylecap.vision.regions import Regions

LARGE_SHARE, TOP, MIN_POSITIVES = 0.05, 10, 10


def box_scores(found: Sequence[Regions], truth: Sequence[BoxedPhoto]) -> dict[str, float]:
    """COCO's `box_ap` and `box_ap50`, and `large_recall`.

    That is the share of the objects that fill 5% of a photo or more which are among its top 10
    regions, with the right class and an overlap of 0.5.
    """
    true = [
        _row(photo, box.box, box.label or "", 1)
        for photo, record in enumerate(truth)
        for box in record.boxes
    ]
    by_photo = [
        [_row(photo, *row) for row in zip(own.boxes, own.labels, own.scores, strict=True)]
        for photo, own in enumerate(found)
    ]
    # A label that no true box has does not enter AP, and thousands of them would take minutes.
    labels = sorted({row["label"] for row in true})
    detected = [row for rows in by_photo for row in rows if row["label"] in labels]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(*(_coco(x, len(truth), labels) for x in (true, detected)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    hits = [
        any(
            row["label"] == wanted["label"]
            and mask.iou([row["bbox"]], [wanted["bbox"]], [0])[0, 0] >= 0.5
            for row in by_photo[wanted["image_id"]][:TOP]
        )
        for wanted in true
        if wanted["area"] >= LARGE_SHARE
    ]
    return {
        "box_ap": 100 * float(evaluation.stats[0]),
        "box_ap50": 100 * float(evaluation.stats[1]),
        "large_recall": 100 * sum(hits) / max(len(hits), 1),
    }


def average_precision(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The mean, over the positives, of the precision among all that score as high."""

    def as_high(among: np.ndarray) -> np.ndarray:
        return len(among) - np.searchsorted(np.sort(among), scores[is_positive])

    return 100 * float(np.mean(as_high(scores[is_positive]) / as_high(scores)))


def _row(photo: int, box: Sequence[float], label: str, score: float) -> dict[str, Any]:
    x0, y0, x1, y1 = map(float, box)
    return {
        "image_id": photo,
        "label": str(label),
        "bbox": [x0, y0, x1 - x0, y1 - y0],
        "area": (x1 - x0) * (y1 - y0),
        "score": float(score),
        "iscrowd": 0,
    }


def _coco(rows: Sequence[dict[str, Any]], photos: int, labels: Sequence[str]) -> COCO:
    index = {label: number for number, label in enumerate(labels)}
    coco = COCO()
    coco.dataset = {
        "images": [{"id": photo} for photo in range(photos)],
        "categories": [{"id": number} for number in index.values()],
        "annotations": [
            {**row, "id": number, "category_id": index[row["label"]]}
            for number, row in enumerate(rows, start=1)
        ],
    }
    coco.createIndex()
    return coco
