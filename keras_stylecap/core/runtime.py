"""Starting TensorFlow quietly, and noticing a fork, after which it would hang."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from keras_stylecap.core.errors import StylecapError

_started: dict[str, int] = {}
_muting = threading.RLock()  # Two threads at once could leave standard error muted for good.


@contextmanager
def quietly() -> Iterator[None]:
    """Some of TensorFlow's start-up messages ignore the log level, so standard error is muted."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with _muting, open(os.devnull, "wb") as sink:
        original = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For imports, whose many lasting objects each garbage collection would walk again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def check_not_forked() -> None:
    """Call it before loading or running a model."""
    if _started.setdefault("in process", os.getpid()) != os.getpid():
        raise StylecapError(
            "TensorFlow cannot run in a process that was forked after it started. Start workers "
            'with "spawn", as in multiprocessing.get_context("spawn").Pool().'
        )
