"""The one call of Keras's `fit`, for every model."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import keras
import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.files import remove_scratch
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training.checkpoint import restore_checkpoint, training_state, write_checkpoint
from keras_stylecap.training.divergence import StopOnDivergence
from keras_stylecap.training.epoch_end import EpochEnd, Resumable
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer


class TrainingRun(Resumable, Protocol):
    config: Any  # With `fit` and `machine`.
    corpus: Any  # With `training_batches` and `validation_batches`.

    def prepare(self, model: Any) -> None:
        """What the chief does for a new run, before the first checkpoint."""


def fit_epochs(
    run: TrainingRun,
    model: SummedLossModel,
    epoch_end: Callable[[], EpochEnd],
    replicas: Replicas,
    profile: tuple[int, int] | None = None,
) -> None:
    """Trains the epochs that `run` has left."""
    training, validation = run.corpus.training_batches(), run.corpus.validation_batches()
    steps = training.steps_per_epoch
    with replicas.reporting_lost_workers():
        config = run.config.model_dump(mode="json", exclude={"machine"})
        shared = [config, run.config.machine.precision, training.checksum(), validation.checksum()]
        if not replicas.agree_on(json.dumps(shared)):
            raise UsageError("The workers differ in their config or their data. Give all the same.")
        done = int(replicas.from_chief(np.asarray(run.progress.epochs_done)))
        epochs = range(done, run.config.fit.epochs_of(steps))
        if not epochs:
            return
        left = len(epochs) * steps
        if profile and not 1 <= profile[0] <= profile[1] <= left:
            raise UsageError(f"--profile needs two steps in order, from 1 to the {left} left.")
        trainer = _start(run, model, steps, replicas)
        callbacks = [StopOnDivergence()]
        if run.config.fit.average_momentum is not None:
            callbacks.append(keras.callbacks.SwapEMAWeights())
        if replicas.is_chief:
            logs = _FlushedTensorBoard(
                run.folder / "logs", write_graph=False, profile_batch=profile or 0
            )
            callbacks += [epoch_end(), logs]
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


def _start(run: TrainingRun, model: SummedLossModel, steps: int, replicas: Replicas) -> Trainer:
    """The chief starts or resumes, and hands its state to workers that need not see its folder."""
    is_new = replicas.is_chief and not run.checkpoint.exists()
    if is_new:
        run.prepare(model)
    optimizer = partial(build_optimizer, run.config.fit, steps)
    trainer = Trainer(model, optimizer, replicas.strategy, run.config.machine)
    if replicas.is_chief:
        remove_scratch(run.folder)
        remove_scratch(run.folder / "best")
        if is_new:  # So that a `best` folder never exists without a checkpoint to resume from.
            write_checkpoint(run.checkpoint, trainer, run.progress)
        else:
            restore_checkpoint(run.checkpoint, trainer)
    for variable in training_state(trainer).values():
        variable.assign(replicas.from_chief(variable.numpy()))
    return trainer


class _FlushedTensorBoard(keras.callbacks.TensorBoard):
    """A killed run keeps the curves of the epochs that it will not repeat."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        super().on_epoch_end(epoch, logs)
        for writer in self._writers.values():
            writer.flush()
