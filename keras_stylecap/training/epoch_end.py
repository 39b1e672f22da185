"""What the end of an epoch does, for any model."""

import textwrap
from pathlib import Path
from typing import Protocol

import keras
import tensorflow as tf
import yaml

from keras_stylecap.training.checkpoint import Progress, write_checkpoint


class Resumable(Protocol):
    folder: Path
    checkpoint: Path
    progress: Progress


class EpochEnd(keras.callbacks.Callback):
    """Validates, keeps the best model, and writes the checkpoint. Only the chief has one.

    Args:
        plain: A float32 model on one device, which is given the weights to validate and save.
    """

    def __init__(self, run: Resumable, plain: keras.Model) -> None:
        super().__init__()
        self.run, self.plain = run, plain
        self.writer = tf.summary.create_file_writer(str(run.folder / "logs" / "samples"))
        # Indented, so that Markdown shows it as it is.
        self.settings = textwrap.indent(
            yaml.safe_dump(run.progress.config, sort_keys=False), "    "
        )

    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        """Adds scores to `logs`, writes pictures, and returns the score that picks the best."""
        raise NotImplementedError

    def save_best(self, folder: Path, epoch: int, logs: dict[str, float]) -> None:
        raise NotImplementedError

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        with self.writer.as_default():
            tf.summary.text("settings", self.settings, step=0)

    def on_test_begin(self, logs: dict[str, float] | None = None) -> None:
        # By now `SwapEMAWeights` has put the averages in place.
        self.plain.set_weights(self.model.get_weights())

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        run, best = self.run, self.run.progress.best_score
        with self.writer.as_default():
            score = self.validate(epoch, logs)
            if best is None or score > best:
                best = score
                self.save_best(run.folder / "best", epoch, logs)
        self.writer.flush()
        run.progress = run.progress.changed(epochs_done=epoch + 1, best_score=best)
        write_checkpoint(run.checkpoint, self.model, run.progress)
