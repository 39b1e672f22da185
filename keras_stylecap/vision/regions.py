"""A photo's regions, for a captioner and for a reader.

N regions, D feature width, A attributes.
"""

from dataclasses import dataclass

import numpy as np

from keras_stylecap.core.results import Region

LEAST_PROMINENT = 0.03  # Of the photo. A caption should not dwell on anything smaller.


@dataclass(frozen=True, eq=False)
class Regions:
    """One photo's regions, best first. Imported ones have empty labels and no attributes."""

    boxes: np.ndarray  # [N, 4]: x0, y0, x1, y1 as fractions of the photo
    labels: np.ndarray  # [N]
    scores: np.ndarray  # [N]
    attributes: np.ndarray  # [N, A]: probabilities, or 0 for what the region does not have
    attribute_names: np.ndarray  # [A]
    features: np.ndarray  # [N, D]
    pooled: np.ndarray  # [D], for the whole photo

    def prominent(self, threshold: float) -> list[Region]:
        """The objects that are sure and large enough to describe, with boxes as fractions."""
        return [r for r in self.described() if r.score > threshold and r.area >= LEAST_PROMINENT]

    def described(self, width: float = 1, height: float = 1) -> list[Region]:
        regions = []
        for box, label, score, row in zip(
            self.boxes, self.labels, self.scores, self.attributes, strict=True
        ):
            x0, y0, x1, y1 = (box * [width, height, width, height]).tolist()
            had = {str(self.attribute_names[i]): float(row[i]) for i in np.argsort(-row) if row[i]}
            regions.append(Region((x0, y0, x1, y1), str(label), float(score), had))
        return regions
