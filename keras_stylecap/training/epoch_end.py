"""What the end of an epoch does, for any model."""

import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import keras
import tensorflow as tf
import yaml

from keras_stylecap.errors import StylecapError
from keras_stylecap.training.checkpoint import Progress, write_checkpoint


class Resumable(Protocol):
    folder: Path
    checkpoint: Path
    progress: Progress


class EpochEnd(keras.callbacks.Callback):
    """Validates, keeps the best model, and writes the checkpoint."""

    def __init__(self, run: Resumable) -> None:
        super().__init__()
        self.run = run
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

    def among_callbacks(self, model: keras.Model) -> list[keras.callbacks.Callback]:
        return [
            *([keras.callbacks.SwapEMAWeights()] if model.optimizer.use_ema else []),
            self,
            keras.callbacks.TensorBoard(str(self.run.folder / "logs"), write_graph=False),
        ]

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        with self.writer.as_default():
            tf.summary.text("settings", self.settings, step=0)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise StylecapError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}. The checkpoint and the best "
                "model are from before that. Try a lower `fit.learning_rate`."
            )
        run, best = self.run, self.run.progress.best_score
        with self._averaged_weights(), self.writer.as_default():
            score = self.validate(epoch, logs)
            if best is None or score > best:
                best = score
                self.save_best(run.folder / "best", epoch, logs)
        self.writer.flush()
        run.progress = run.progress.changed(epochs_done=epoch + 1, best_score=best)
        write_checkpoint(run.checkpoint, self.model, run.progress)

    @contextmanager
    def _averaged_weights(self) -> Iterator[None]:
        if not self.model.optimizer.use_ema:
            yield
            return
        swap = keras.callbacks.SwapEMAWeights()
        swap.set_model(self.model)
        swap.on_test_begin()
        yield
        swap.on_test_end()
