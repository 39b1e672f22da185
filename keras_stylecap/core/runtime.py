"""Starting TensorFlow quietly, and noticing a fork, after which it would hang."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from keras_stylecap.core.errors import StylecapError

_started: dict[str, int] = {}


@contextmanager
def quietly() -> Iterator[None]:
    """Some of TensorFlow's start-up messages ignore the log level, so standard error is muted."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    original = os.dup(2)
    with open(os.devnull, "wb") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def check_not_forked() -> None:
    """Call it before loading or running a model."""
    if _started.setdefault("in process", os.getpid()) != os.getpid():
        raise StylecapError(
            "TensorFlow cannot run in a process that was forked after it started. Start workers "
            'with "spawn", as in multiprocessing.get_context("spawn").Pool().'
        )
