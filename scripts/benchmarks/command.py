"""Whole commands, each in a new process."""

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

STYLECAP = Path(sys.executable).with_name("stylecap")
# A process's peak starts at its parent's size, so a small parent comes between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""


class Cost(NamedTuple):
    seconds: float
    peak_gb: float
    line_seconds: list[float]  # When each line of its output came.
    lines: list[bytes]


def run(*command: object) -> Cost:
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        arguments = [sys.executable, "-c", _LAUNCHER, peak.name, *map(str, command)]
        start = time.perf_counter()
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors) as process:
            came = [(time.perf_counter() - start, line) for line in process.stdout or ()]
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read())
        seconds, peak_gb = time.perf_counter() - start, int(peak.read()) * 1024 / 1e9
        return Cost(seconds, peak_gb, [x[0] for x in came], [x[1] for x in came])


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> None:
    """Different crops of a photo that scikit-learn ships."""
    package = find_spec("sklearn")
    assert package
    photo = Image.open(Path(str(package.origin)).parent / "datasets/images/china.jpg")
    folder.mkdir(parents=True)
    margins = np.random.default_rng(0).uniform(0, 150, (count, 4)) * [1, 1, -1, -1]
    for index, box in enumerate(margins + np.array([0, 0, *photo.size])):
        photo.resize(size, Image.Resampling.BILINEAR, tuple(box)).save(folder / f"{index}.jpg")
