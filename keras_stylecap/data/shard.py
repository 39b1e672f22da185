"""One replica's part of every batch."""

from dataclasses import dataclass

import numpy as np

WEIGHT = "shard_weight"  # The key, in a shard's inputs, of the weight of its losses: 1 or 0.


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    def of(self, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Its rows and their weight. A shard left with no row repeats row 0 at weight 0."""
        rows = np.arange(self.index, batch_size, self.count)
        return rows if len(rows) else np.zeros(1, int), np.asarray(len(rows) > 0, "float32")


WHOLE = (Shard(0, 1),)
