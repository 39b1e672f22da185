"""Stops a run that has diverged, before anything of it is saved."""

import math

import keras
import numpy as np

from keras_stylecap.core.errors import StylecapError


class StopOnDivergence(keras.callbacks.Callback):
    """Every worker sees the same loss and weights, so all stop at the same step."""

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.epoch = epoch + 1

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            self._stop(f"The loss became {logs['loss']} at step {batch + 1} of")

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        # No loss has yet been taken of the epoch's last update.
        if not all(np.isfinite(weight).all() for weight in self.model.get_weights()):
            self._stop("A weight became infinite or NaN at the end of")

    def _stop(self, what: str) -> None:
        raise StylecapError(
            f"{what} epoch {self.epoch}. The checkpoint and the best model are from before that. "
            "Start again with a lower `fit.learning_rate` and another --out. If "
            "`machine.precision` is mixed, you can instead resume in float32."
        )
