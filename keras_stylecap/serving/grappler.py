"""Turns off Grappler, TensorFlow's graph optimiser, which would take most of a warm-up.

A server runs it on the whole graph for each signature, and then again on each function that is
called. The session's config decides the first, and each call's own config the second.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from keras_stylecap.serving.protocol import SESSION_FILE

_OFF = "disable_meta_optimizer"


@contextmanager
def calls_without_grappler() -> Iterator[None]:
    """A call that is traced in here keeps the setting."""
    before = tf.config.optimizer.get_experimental_options().get(_OFF, False)
    tf.config.optimizer.set_experimental_options({_OFF: True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({_OFF: before})


def write_session_config(version: Path) -> None:
    config = tf.compat.v1.ConfigProto(graph_options={"rewrite_options": {_OFF: True}})
    (version / SESSION_FILE).write_text(str(config))
