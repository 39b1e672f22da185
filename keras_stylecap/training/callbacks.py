"""Keras callbacks for any model."""

import math
from collections.abc import Sequence

import keras
import numpy as np

from keras_stylecap.core.errors import StylecapError


def are_finite(model: keras.Model) -> bool:
    return all(np.isfinite(weight).all() for weight in model.get_weights())


class StopOnDivergence(keras.callbacks.Callback):
    """Raises before a NaN is saved. All workers see the same values, so they stop together."""

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.epoch = epoch + 1

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            self._stop(f"The loss became {logs['loss']} at step {batch + 1} of")

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        # The epoch's last update comes after its last loss, so check the weights too.
        if not are_finite(self.model):
            self._stop("A weight became infinite or NaN at the end of")

    def _stop(self, what: str) -> None:
        raise StylecapError(
            f"{what} epoch {self.epoch}. The checkpoint and the best model are from before that. "
            "Start again with a lower `fit.learning_rate` and another --out. If "
            "`machine.precision` is mixed, you can instead resume in float32."
        )


class InPlaceOfValidation(keras.callbacks.Callback):
    """Shows `callbacks` an empty validation, which is when they swap in the averaged weights."""

    def __init__(self, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        super().__init__()
        self.callbacks = callbacks

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        for callback in self.callbacks:
            callback.on_test_begin()
        for callback in self.callbacks:
            callback.on_test_end()
