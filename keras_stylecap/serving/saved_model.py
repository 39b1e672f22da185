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
from keras_stylecap.serving.grappler import calls_without_grappler, write_session_config
from keras_stylecap.serving.protocol import check_exportable
from keras_stylecap.serving.signatures import Signatures
from keras_stylecap.serving.warmup import write_warmup
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.vision.precision import ExportPrecision, check_precision

_DISK_ERRORS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EIO, errno.EROFS, errno.EACCES)


def write_saved_model(
    preset: Preset, ban_list: BanList, folder: Path, n: int, xla: bool, precision: ExportPrecision
) -> Path:
    check_exportable(preset.config, n)
    check_precision(preset.encoder, precision, kinds=ExportPrecision)
    pipeline = preset.pipeline(ban_list, xla, precision)
    scratch = folder / f".unfinished-{uuid.uuid4().hex}"  # A server loads only numbered folders.
    scratch.mkdir(parents=True)
    try:
        with calls_without_grappler(), _naming_disk_errors(folder):
            _save(Signatures(preset, pipeline, n), scratch)
            write_warmup(scratch, pipeline, preset.config)
            write_session_config(scratch)
        return _publish(scratch, folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _save(signatures: Signatures, version: Path) -> None:
    functions = signatures.traced()
    # A `tf.Module` does not track Keras's variables, so list the `tf.Variable`s under them.
    module = tf.Module()
    used = {v.ref(): v for function in functions.values() for v in function.variables}
    module.weights = list(used.values())
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(version), functions, options)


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
