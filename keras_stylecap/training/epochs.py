"""The one call of Keras's `fit`, for every model."""

from typing import Protocol

import keras
import tensorflow as tf


class EpochBatches(Protocol):
    steps_per_epoch: int

    def dataset(self, epochs: range) -> tf.data.Dataset: ...


def fit_epochs(
    model: keras.Model,
    training: EpochBatches,
    validation: EpochBatches,
    epochs: range,
    callbacks: list[keras.callbacks.Callback],
) -> None:
    model.fit(
        training.dataset(epochs),
        validation_data=validation.dataset(range(1)),
        initial_epoch=epochs.start,
        epochs=epochs.stop,
        steps_per_epoch=training.steps_per_epoch,
        shuffle=False,
        callbacks=callbacks,
    )
