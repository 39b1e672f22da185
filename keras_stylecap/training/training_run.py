"""A run's folder and its one call of Keras's `fit`, for every model."""

import json
import logging
import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf
import yaml

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import remove_scratch
from keras_stylecap.data.batches import Batches
from keras_stylecap.models.stored_weights import LOAD_ERRORS, copy_weights, load_weights
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training import checkpoint
from keras_stylecap.training.callbacks import InPlaceOfValidation, StopOnDivergence, are_finite
from keras_stylecap.training.config import RunConfig
from keras_stylecap.training.devices import describe_devices
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.pinning import pinned
from keras_stylecap.training.progress_lines import ProgressLines
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.run_log import RunLog, write_hparams
from keras_stylecap.training.trainer import Trainer

SAMPLE_PHOTOS = 8  # Shown in TensorBoard after each epoch.

logger = logging.getLogger(__name__)


class TrainingRun(ABC):
    """Starts in an empty `folder`, or resumes the run that is there. Its epochs count from 1.

    Args:
        model_choices: The model's settings that differ from their defaults.
    """

    weights_file: ClassVar[str]  # In `best` and in `last`.
    score_name: str
    model: SummedLossModel  # In float32 on one device. The trainer copies it.
    training: Batches
    validation: Batches | None

    def __init__(self, config: RunConfig, folder: Path, model_choices: Mapping[str, Any]) -> None:
        self.folder, self.best, self.last = folder, folder / "best", folder / "last"
        self.checkpoint = folder / checkpoint.CHECKPOINT_FILE
        if (self.best.exists() or self.last.exists()) and not self.checkpoint.exists():
            raise UsageError(f"{folder} holds a model but no checkpoint. Choose another --out.")
        self.config = config = pinned(config, checkpoint.began_with(self.checkpoint))
        dump = partial(config.model_dump, mode="json", exclude={"machine"})
        self.settings, chosen = dump(), dump(exclude_defaults=True) | {"model": model_choices}
        self.progress = checkpoint.read_progress(self.checkpoint, self.settings, chosen)
        text = yaml.safe_dump(self.settings, sort_keys=False)
        self.settings_markdown = textwrap.indent(text, "    ")

    @property
    @abstractmethod
    def stored_model(self) -> keras.Model:
        """What is validated and saved: `model`, unless that is of a user's subclass."""

    @abstractmethod
    def describe_data(self) -> str: ...

    @abstractmethod
    def prepare(self) -> None:
        """What the chief does for a new run, before the first checkpoint."""

    @abstractmethod
    def validate(self, epoch: int, logs: dict[str, float]) -> float:
        """Adds scores to `logs`, writes pictures, and returns the score that picks the best."""

    @abstractmethod
    def save(self, folders: Sequence[Path], note: str) -> None:
        """Writes `stored_model` to each, with `note` at the end of its model card."""

    def summary(self) -> str:
        """Says where the models are."""
        score = self.progress.best_score
        lines = [] if score is None else [f"Best {self.score_name} {score:.1f}: {self.best}"]
        if self.last.exists():
            lines.append(f"After epoch {self.progress.epochs_done}: {self.last}")
        return "\n".join(lines)

    def check_data_unchanged(self, digest: str, what: str) -> None:
        if self.progress.captions_digest not in ("", digest):
            raise DataError(
                f"The training {what} have changed since the run in {self.folder} began."
            )
        self.progress = self.progress.changed(captions_digest=digest)

    def fit(self, replicas: Replicas, profile: tuple[int, int] | None = None) -> None:
        """Trains the steps that are left."""
        config, training, validation = self.config, self.training, self.validation
        steps = training.steps_per_epoch
        checksums = [training.checksum(), validation and validation.checksum()]
        if not replicas.agree_on(json.dumps([self.settings, config.machine.precision, checksums])):
            raise UsageError("The workers differ in their config or their data. Give all the same.")
        done = self.progress.epochs_done * steps + self.progress.steps_done
        done, last_epoch = int(replicas.from_chief(np.asarray(done))), config.fit.epochs_of(steps)
        epochs, skip, left = (
            range(done // steps, last_epoch),
            done % steps,
            last_epoch * steps - done,
        )
        if left < 0:
            raise UsageError(
                f"The run in {self.folder} is already past epoch {last_epoch}. Raise `fit.epochs` "
                "or `fit.steps`, or choose another --out."
            )
        if left and profile and not 1 <= profile[0] <= profile[1] <= left:
            raise UsageError(f"--profile needs two steps in order, from 1 to the {left} left.")
        if replicas.is_chief and self.progress.epochs_done and self.progress.best_score is None:
            self._save_under_new_settings()
        if left:
            print(self._plan(replicas, last_epoch, done), file=sys.stderr)
            trainer = self._start(replicas)
            trainer.steps_to_skip = skip
            trainer.fit(
                replicas.distribute(partial(training.dataset, epochs, skip=skip)),
                validation_data=validation
                and replicas.distribute(partial(validation.dataset, range(1))),
                initial_epoch=epochs.start,
                epochs=epochs.stop,
                steps_per_epoch=steps,
                validation_steps=validation and validation.steps_per_epoch,
                shuffle=False,
                callbacks=self._callbacks(replicas.is_chief, profile),
                verbose=0,
            )
        replicas.wait_for_all()  # A worker that left would take down a chief that is still saving.

    def end_epoch(self, epoch: int, logs: dict[str, float]) -> None:
        """Validates `stored_model`, and keeps it as the last and perhaps as the best."""
        folders = [self.last, *([self.best] if self._takes_the_lead(epoch, logs) else [])]
        self.save(folders, self._note(epoch, logs))
        self.progress = self.progress.changed(epochs_done=epoch, steps_done=0, metric_totals={})

    @cached_property
    def _samples(self) -> tf.summary.SummaryWriter:
        return tf.summary.create_file_writer(str(self.folder / "logs" / "samples"))

    def _takes_the_lead(self, epoch: int | None, logs: dict[str, float]) -> bool:
        if not self.validation:
            return False
        with self._samples.as_default():
            score, best = self.validate(epoch or 0, logs), self.progress.best_score
        self._samples.flush()
        if leads := best is None or score > best:
            self.progress = self.progress.changed(best_score=score, best_epoch=epoch)
        return leads

    def _note(self, epoch: int | None, logs: Mapping[str, float]) -> str:
        scores = [f"{k[4:]} {v:.1f}" for k, v in logs.items() if "val_" in k and "loss" not in k]
        facts = [f"After epoch {epoch}."] if epoch else []
        facts += [f"Validation: {', '.join(scores)}."] if scores else []
        return f"{' '.join(facts)}\n\n## Settings\n\n{self.settings_markdown}"

    def _save_under_new_settings(self) -> None:
        """Gives both models a changed search, and scores the best so that later epochs compare."""
        done, logs = self.progress.epochs_done, dict[str, float]()
        if self._load(self.last):
            self.save([self.last], self._note(done, {}))
        # Where validation was off until now, the last is the best so far.
        source, epoch = (
            (self.best, self.progress.best_epoch) if self.best.exists() else (self.last, done)
        )
        if self._load(source) and (self._takes_the_lead(epoch, logs) or source == self.best):
            self.save([self.best], self._note(epoch, logs))
        checkpoint.write_progress(self.checkpoint, self.progress)
        self._write_settings()

    def _load(self, folder: Path) -> bool:
        if not folder.exists():
            return False
        try:
            load_weights(self.stored_model, folder / self.weights_file)
        except LOAD_ERRORS as error:
            logger.warning("%s cannot be read, so a later epoch replaces it: %s", folder, error)
            return False
        return True

    def _plan(self, replicas: Replicas, epochs: int, done: int) -> str:
        steps, size = self.training.steps_per_epoch, self.training.batch_size
        lines = [
            self.describe_data(),
            f"Epochs: {epochs}, of {steps:,} steps with batches of {size}.",
            describe_devices(replicas.strategy),
        ]
        if not self.validation:
            lines.append("There is no `data.validation`, so no best model is chosen.")
        if done:
            lines.append(f"Resuming at step {done % steps + 1} of epoch {done // steps + 1}.")
        return "\n".join(lines)

    def _callbacks(
        self, is_chief: bool, profile: tuple[int, int] | None
    ) -> list[keras.callbacks.Callback]:
        machine, averages = self.config.machine, self.config.fit.average_momentum is not None
        saving = [keras.callbacks.SwapEMAWeights()] if averages else []
        saving += [_Save(self)] if is_chief else []
        callbacks = [
            StopOnDivergence(),
            *([] if self.validation else [InPlaceOfValidation(saving)]),
        ]
        if not is_chief:
            return [*callbacks, *saving]
        log = RunLog(self.folder / "logs", machine.log_steps, profile)
        return [*callbacks, *saving, log, ProgressLines(machine.log_steps)]

    def _start(self, replicas: Replicas) -> Trainer:
        """The chief starts or resumes, and sends its state to the other workers."""
        is_new = replicas.is_chief and not self.checkpoint.exists()
        if is_new:
            self.prepare()
        optimizer = partial(build_optimizer, self.config.fit, self.training.steps_per_epoch)
        trainer = Trainer(self.model, optimizer, replicas.strategy, self.config.machine)
        if replicas.is_chief:
            for folder in (self.folder, self.best, self.last):
                remove_scratch(folder)
            if is_new:  # So that no model's folder exists without a checkpoint to resume from.
                checkpoint.write_checkpoint(self.checkpoint, trainer, self.progress)
            else:
                checkpoint.restore_checkpoint(self.checkpoint, trainer)
            self._write_settings()
        for variable in checkpoint.training_state(trainer).values():
            variable.assign(replicas.from_chief(variable.numpy()))
        return trainer

    def _write_settings(self) -> None:
        settings = {"model_class": type(self.model).__name__, **self.settings}
        write_hparams(self.folder / "logs", settings, str(self.folder))
        with self._samples.as_default():
            tf.summary.text("settings", self.settings_markdown, step=0)
        self._samples.flush()


class _Save(keras.callbacks.Callback):
    """The chief writes the checkpoint every so many steps, and the models after each epoch."""

    def __init__(self, run: TrainingRun) -> None:
        super().__init__()
        self.run = run

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.model.restore_metrics(self.run.progress.metric_totals)

    def on_train_batch_end(self, batch: int, logs: dict[str, float] | None = None) -> None:
        run, step, steps = self.run, batch + 1, self.params["steps"]
        is_due = (
            run.progress.epochs_done * steps + step
        ) % run.config.machine.checkpoint_steps == 0
        # Weights that this step spoiled are not saved, and stop the run at the next.
        if is_due and run.progress.steps_done < step < steps and are_finite(self.model):
            totals = self.model.metric_totals()
            run.progress = run.progress.changed(steps_done=step, metric_totals=totals)
            checkpoint.write_checkpoint(run.checkpoint, self.model, run.progress)

    def on_test_begin(self, logs: dict[str, float] | None = None) -> None:
        # By now `SwapEMAWeights` has put the averages in place.
        copy_weights(self.model.mirror, self.run.stored_model)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.run.end_epoch(epoch + 1, logs)
        checkpoint.write_checkpoint(self.run.checkpoint, self.model, self.run.progress)
