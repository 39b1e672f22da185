"""A run's curves and settings, for TensorBoard. Epochs and steps count from 1."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

_HPARAMS_SUFFIX = ".hparams"


class RunLog(keras.callbacks.TensorBoard):
    """Logs a `Trainer` every so many steps, and flushes, so that a killed run keeps its curves.

    Args:
        profile: The first and the last step to profile, counted from this start.
    """

    def __init__(self, folder: Path, every: int, profile: tuple[int, int] | None) -> None:
        super().__init__(folder, write_graph=False, profile_batch=profile or 0)
        self.every, self.steps, self.seconds = every, 0, 0.0

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        super().on_epoch_begin(epoch, logs)
        self.steps_before = epoch * self.params["steps"]
        self._start_window()

    def on_train_batch_begin(self, batch: int, logs: dict[str, float] | None = None) -> None:
        self.is_replayed, self.step = self.model.steps_to_skip > 0, self.steps_before + batch + 1
        if not self.is_replayed:
            super().on_train_batch_begin(batch, logs)
            if self.step % self.every == 0:
                self.model.wants_norm.assign(True)
            self.began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: dict[str, float] | None = None) -> None:
        if self.is_replayed:
            return
        self.steps, self.seconds = self.steps + 1, self.seconds + time.perf_counter() - self.began
        super().on_train_batch_end(batch)
        if self.step % self.every == 0:
            with self._train_writer.as_default(self.step):
                for name, value in self._window().items():
                    tf.summary.scalar(f"batch_{name}", value)
            self._train_writer.flush()
            self._start_window()

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        super().on_epoch_end(epoch + 1, logs)
        for writer in self._writers.values():
            writer.flush()

    def _start_window(self) -> None:
        self.steps, self.seconds, self.totals = 0, 0.0, self.model.metric_totals()
        self.model.wants_norm.assign(False)

    def _window(self) -> dict[str, float]:
        """Means since the last point. Keras's own logs are means since the epoch began."""
        values = {
            name: (total - self.totals[name][0]) / (count - self.totals[name][1])
            for name, (total, count) in self.model.metric_totals().items()
            if count > self.totals[name][1]
        }
        return values | {
            "learning_rate": float(self.model.optimizer.learning_rate),
            "gradient_norm": float(self.model.gradient_norm),
            "steps_per_second": self.steps / self.seconds,
        }


def write_hparams(folder: Path, settings: Mapping[str, Any], name: str) -> None:
    """The run's row in the HParams table, which takes its scores from the folders below."""
    for earlier in folder.glob(f"*{_HPARAMS_SUFFIX}"):  # TensorBoard would show the oldest.
        earlier.unlink()
    writer = tf.summary.create_file_writer(str(folder), filename_suffix=_HPARAMS_SUFFIX)
    with writer.as_default():
        hparams.hparams(dict(_flattened(settings, "")), trial_id=name)
    writer.close()


def _flattened(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}".lstrip("."))
    elif value is not None:
        yield key, json.dumps(value) if isinstance(value, list) else value
