"""Times rival ways to do one piece of work."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

OURS, GRAPH, TORCH = "ours", "graph", "torch"
_REST = 0.05  # Seconds, for the other library's threads to stop spinning.


class Race(NamedTuple):
    work: str
    seconds: dict[str, float]  # The median of each rival.
    compile_seconds: float  # What our first call took beyond the median.
    gflops: float  # Of our matrix products, each second.

    @property
    def speedup(self) -> float:
        return self.seconds[TORCH] / self.seconds[OURS]


def race(work: str, rivals: Mapping[str, Callable[[], object]], repeats: int, flops: float) -> Race:
    """The rivals take turns, so that a drift in the machine's speed slows them all."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(1 + repeats):
        for name, run in rivals.items():
            time.sleep(_REST)
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    seconds = {name: statistics.median(own[1:]) for name, own in times.items()}
    gflops = flops / seconds[OURS] / 1e9
    return Race(work, seconds, max(times[OURS][0] - seconds[OURS], 0), gflops)


def check_same(what: str, ours: object, theirs: object) -> None:
    """A race counts only if both sides compute the same."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * theirs.std(), rtol=1e-4, err_msg=what)
