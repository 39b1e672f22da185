"""A run's progress on standard error: one changing line on a terminal, or else plain lines."""

import sys
import time
from datetime import timedelta

import keras


class ProgressLines(keras.callbacks.Callback):
    """Redirected, it prints `every` so many steps. Each epoch ends with all its means."""

    def __init__(self, every: int) -> None:
        super().__init__()
        self.every, self.on_terminal = every, sys.stderr.isatty()

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.title = f"Epoch {epoch + 1}/{self.params['epochs']}"
        self.steps_before, self.skipped = epoch * self.params["steps"], self.model.steps_to_skip
        self.began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        step, steps = batch + 1, self.params["steps"]
        is_due = self.on_terminal or (self.steps_before + step) % self.every == 0
        if is_due and step > self.skipped:
            seconds = (time.perf_counter() - self.began) / (step - self.skipped)
            left = timedelta(seconds=round(seconds * (steps - step)))
            line = f"{self.title}, step {step}/{steps}: loss {logs['loss']:.4g}, {left} left"
            self._print(line, stays=False)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        took = timedelta(seconds=round(time.perf_counter() - self.began))
        names = sorted(logs, key=lambda x: (x.startswith("val_"), x not in ("loss", "val_loss")))
        values = ", ".join(f"{name} {logs[name]:.4g}" for name in names)
        self._print(f"{self.title} took {took}: {values}", stays=True)

    def _print(self, line: str, stays: bool) -> None:
        if self.on_terminal:
            line = f"\r\x1b[K{line}"
        print(line, end="\n" if stays or not self.on_terminal else "", file=sys.stderr, flush=True)
