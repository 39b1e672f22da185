"""Writes a SavedModel as the next version in a folder that a server may be polling."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from keras_stylecap.presets.preset import Preset
from keras_stylecap.serving.protocol import check_exportable
from keras_stylecap.serving.signatures import Signatures
from keras_stylecap.serving.warmup import write_warmup
from keras_stylecap.text.ban_list import BanList

_DISK_ERRORS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EIO, errno.EROFS, errno.EACCES)


def write_saved_model(preset: Preset, ban_list: BanList, folder: Path, n: int, xla: bool) -> Path:
    check_exportable(preset.config, n)
    pipeline = preset.pipeline(ban_list, export_xla=xla)
    scratch = folder / f".unfinished-{uuid.uuid4().hex}"  # A server loads only numbered folders.
    scratch.mkdir(parents=True)
    try:
        signatures = Signatures(preset, pipeline, n).traced()
        # A `tf.Module` does not track Keras's variables, so list the `tf.Variable`s under them.
        module = tf.Module()
        used = {v.ref(): v for function in signatures.values() for v in function.variables}
        module.weights = list(used.values())
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        with _naming_disk_errors(folder):
            tf.saved_model.save(module, str(scratch), signatures, options)
            write_warmup(scratch, pipeline, signatures)
        return _publish(scratch, folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _naming_disk_errors(folder: Path) -> Iterator[None]:
    """TensorFlow's errors have the system's cause only as text."""
    try:
        yield
    except (tf.errors.OpError, ValueError) as error:
        for code in _DISK_ERRORS:
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(folder)) from error
        raise


def _publish(scratch: Path, folder: Path) -> Path:
    while True:
        versions = (int(path.name) for path in folder.iterdir() if path.name.isdecimal())
        version = folder / str(max(versions, default=0) + 1)
        try:
            return scratch.rename(version)
        except OSError:
            if not version.exists():  # If it exists, another export took the number: try the next.
                raise
