"""A run's folder and its one call of Keras's `fit`, for every model."""

import json
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import yaml

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import remove_scratch
from keras_stylecap.data.batches import Batches
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training import checkpoint
from keras_stylecap.training.callbacks import FlushedTensorBoard, StopOnDivergence
from keras_stylecap.training.config import RunConfig
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.pinning import pinned
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer

SAMPLE_PHOTOS = 8  # Shown in TensorBoard after each epoch.


class TrainingRun(ABC):
    """Starts in an empty `folder`, or resumes the run that is there.

    Args:
        model_choices: The model's settings that differ from their defaults.
    """

    model: SummedLossModel  # In float32 on one device. It is given the weights to validate.
    training: Batches
    validation: Batches

    def __init__(self, config: RunConfig, folder: Path, model_choices: Mapping[str, Any]) -> None:
        self.folder, self.best = folder, folder / "best"
        self.checkpoint = folder / checkpoint.CHECKPOINT_FILE
        if self.best.exists() and not self.checkpoint.exists():
            raise UsageError(f"{folder} holds a model but no checkpoint. Choose another --out.")
        self.config = config = pinned(config, checkpoint.began_with(self.checkpoint))
        dump = partial(config.model_dump, mode="json", exclude={"machine"})
        self.settings, chosen = dump(), dump(exclude_defaults=True) | {"model": model_choices}
        self.progress = checkpoint.read_progress(self.checkpoint, self.settings, chosen)
        text = yaml.safe_dump(self.progress.config, sort_keys=False)
        self.settings_markdown = textwrap.indent(text, "    ")

    @abstractmethod
    def prepare(self) -> None:
        """What the chief does for a new run, before the first checkpoint."""

    @abstractmethod
    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        """Adds scores to `logs`, writes pictures, and returns the score that picks the best."""

    @abstractmethod
    def save_best(self, epoch: int, logs: dict[str, float]) -> None: ...

    @abstractmethod
    def summary(self) -> str:
        """Says where the best model is."""

    def check_data_unchanged(self, digest: str, what: str) -> None:
        if self.progress.captions_digest not in ("", digest):
            raise DataError(
                f"The training {what} have changed since the run in {self.folder} began."
            )
        self.progress = self.progress.changed(captions_digest=digest)

    def fit(self, replicas: Replicas, profile: tuple[int, int] | None = None) -> None:
        """Trains the epochs that are left."""
        config, training, validation = self.config, self.training, self.validation
        steps = training.steps_per_epoch
        shared = [
            self.settings,
            config.machine.precision,
            training.checksum(),
            validation.checksum(),
        ]
        if not replicas.agree_on(json.dumps(shared)):
            raise UsageError("The workers differ in their config or their data. Give all the same.")
        done = int(replicas.from_chief(np.asarray(self.progress.epochs_done)))
        epochs = range(done, config.fit.epochs_of(steps))
        if not epochs:
            return
        left = len(epochs) * steps
        if profile and not 1 <= profile[0] <= profile[1] <= left:
            raise UsageError(f"--profile needs two steps in order, from 1 to the {left} left.")
        trainer = self._start(replicas)
        callbacks = [StopOnDivergence()]
        if config.fit.average_momentum is not None:
            callbacks.append(keras.callbacks.SwapEMAWeights())
        if replicas.is_chief:
            logs = FlushedTensorBoard(
                self.folder / "logs", write_graph=False, profile_batch=profile or 0
            )
            callbacks += [_ValidateAndSave(self), logs]
        trainer.fit(
            replicas.distribute(partial(training.dataset, epochs)),
            validation_data=replicas.distribute(partial(validation.dataset, range(1))),
            initial_epoch=epochs.start,
            epochs=epochs.stop,
            steps_per_epoch=steps,
            validation_steps=validation.steps_per_epoch,
            shuffle=False,
            callbacks=callbacks,
            verbose="auto" if replicas.is_chief else 0,
        )
        replicas.wait_for_all()  # A worker that left would take down a chief that is still saving.

    def _start(self, replicas: Replicas) -> Trainer:
        """The chief starts or resumes, and sends its state to the other workers."""
        is_new = replicas.is_chief and not self.checkpoint.exists()
        if is_new:
            self.prepare()
        optimizer = partial(build_optimizer, self.config.fit, self.training.steps_per_epoch)
        trainer = Trainer(self.model, optimizer, replicas.strategy, self.config.machine)
        if replicas.is_chief:
            remove_scratch(self.folder)
            remove_scratch(self.best)
            if is_new:  # So that a `best` folder never exists without a checkpoint to resume from.
                checkpoint.write_checkpoint(self.checkpoint, trainer, self.progress)
            else:
                checkpoint.restore_checkpoint(self.checkpoint, trainer)
        for variable in checkpoint.training_state(trainer).values():
            variable.assign(replicas.from_chief(variable.numpy()))
        return trainer


class _ValidateAndSave(keras.callbacks.Callback):
    """After each epoch the chief validates, keeps the best model, and writes the checkpoint."""

    def __init__(self, run: TrainingRun) -> None:
        super().__init__()
        self.run = run
        self.writer = tf.summary.create_file_writer(str(run.folder / "logs" / "samples"))
        with self.writer.as_default():
            tf.summary.text("settings", run.settings_markdown, step=0)

    def on_test_begin(self, logs: dict[str, float] | None = None) -> None:
        # By now `SwapEMAWeights` has put the averages in place.
        self.run.model.set_weights(self.model.get_weights())

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        run, best = self.run, self.run.progress.best_score
        with self.writer.as_default():
            score = run.validate(epoch, logs)
        self.writer.flush()
        if best is None or score > best:
            best = score
            run.save_best(epoch, logs)
        run.progress = run.progress.changed(epochs_done=epoch + 1, best_score=best)
        checkpoint.write_checkpoint(run.checkpoint, self.model, run.progress)
