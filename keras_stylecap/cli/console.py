"""What the command line and the scripts share: quiet start-up, and errors without tracebacks."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from keras_stylecap.cli.printers import printable
from keras_stylecap.core.errors import StylecapError, UsageError

FAILED = 1
WRONG_USAGE = 2


def import_tensorflow_quietly(find_devices: bool = True) -> None:
    """Imports TensorFlow and finds its devices. Some of its messages ignore the log level."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # This allocator reuses freed memory, which saves a large model a tenth of its time.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with _muted_stderr():
        import tensorflow as tf

        if find_devices:  # XLA announces its first compilation, whatever the log level.
            tf.function(tf.negative, jit_compile=True, autograph=False)(tf.ones(()))
    tf.get_logger().setLevel(logging.ERROR)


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


@contextmanager
def _muted_stderr() -> Iterator[None]:
    original = os.dup(2)
    with open(os.devnull, "wb") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
