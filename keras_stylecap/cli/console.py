"""What the command line and the scripts share: quiet start-up, and errors without tracebacks."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from keras_stylecap.cli.printers import printable
from keras_stylecap.core.errors import StylecapError, UsageError
from keras_stylecap.core.runtime import quietly, without_collecting

FAILED = 1
WRONG_USAGE = 2
_NOT_FOR_CAPTIONS = "cv2 googleapiclient jax matplotlib oauth2client pandas scipy sklearn".split()


def import_tensorflow_quietly(find_devices: bool = True) -> None:
    """Imports TensorFlow and finds its devices."""
    # This allocator reuses freed memory, which saves a large model a tenth of its time.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    is_first = "tensorflow" not in sys.modules
    with quietly(), without_collecting():
        import tensorflow as tf

        from keras_stylecap.graph_ops import start_xla

        if find_devices:
            start_xla()
        if is_first:
            gc.freeze()  # Or later collections would walk TensorFlow's objects.
    tf.get_logger().setLevel(logging.ERROR)


def import_tensorflow_to_caption() -> None:
    """Without what TensorFlow and Keras import only if it is installed: a second, and 0.3 GB."""
    hidden = [name for name in _NOT_FOR_CAPTIONS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_tensorflow_quietly()
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns the package's errors into one message and an exit status.

    It and the warnings may hold a file's name, so control characters are escaped in both.
    """
    if logging.lastResort:
        logging.lastResort.setFormatter(_EscapingFormatter())
    warnings.filterwarnings("ignore", module="PIL")  # They are of metadata, and name no file.
    try:
        yield
    except (StylecapError, OSError) as error:
        if isinstance(error, BrokenPipeError):  # Typer ends quietly on these.
            raise
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        print(f"Error: {_escaped(message)}", file=sys.stderr)
        raise typer.Exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED) from error


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _escaped(super().format(record))


def _escaped(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))
