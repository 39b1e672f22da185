"""An encoder's output, and the regions that a captioner attends to."""

from typing import NamedTuple

import numpy as np


class Features(NamedTuple):
    """One photo in float16: the encoder's whole `grid` [H, W, D] and its `pooled` vector [D]."""

    grid: np.ndarray
    pooled: np.ndarray

    def model_inputs(self, grid_size: int | None) -> dict[str, np.ndarray]:
        """`pooled`, and `regions` [K, D]: the grid averaged to `grid_size` a side, row by row."""
        side, _, depth = self.grid.shape
        grid = self.grid.astype("float32")
        if grid_size is not None and grid_size != side:
            shares = area_shares(side, grid_size)
            # Not `@`: BLAS's threads keep spinning afterwards, on the cores that train.
            grid = np.einsum("xw,ywd->yxd", shares, np.einsum("yh,hwd->ywd", shares, grid))
        return {"regions": grid.reshape(-1, depth), "pooled": self.pooled.astype("float32")}


def area_shares(source: int, target: int) -> np.ndarray:
    """[target, source]: how much of each target cell every source cell covers."""
    cells = np.repeat(np.eye(source, dtype="float32"), target, axis=0)
    return np.asarray(cells.reshape(target, source, source).mean(axis=1))
