"""Starts TensorFlow for a fit script."""

from typing import TYPE_CHECKING

from keras_stylecap.cli.console import import_tensorflow_quietly

if TYPE_CHECKING:
    from keras_stylecap.training.replicas import Replicas


def start_replicas(strategy: str) -> "Replicas":
    # Workers can join each other only before TensorFlow has found its devices.
    import_tensorflow_quietly(find_devices=False)
    from keras_stylecap.training.replicas import Replicas

    replicas = Replicas.named(strategy)
    import_tensorflow_quietly()
    return replicas
