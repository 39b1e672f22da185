"""Resuming a run. A checkpoint is one safetensors file, which is replaced whole.

Its keys are `model/<layer>/<variable>`, `optimizer/<layer>/<weight>/<slot>`, `optimizer/iteration`,
`optimizer/learning_rate` and, in float16, `loss_scale/*`. The metadata holds the `Progress`.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
from pydantic import Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.settings import Settings
from keras_stylecap.models.stored_weights import named_variables
from keras_stylecap.training.checkpoint_v1 import with_names
from keras_stylecap.training.config_changes import changes_scores, with_commits
from keras_stylecap.training.trainer import Trainer
from keras_stylecap.vision.encoder_spec import EncoderSpec

FORMAT_VERSION = 2
CHECKPOINT_FILE = "checkpoint.safetensors"

logger = logging.getLogger(__name__)


class Progress(Settings):
    """How far a run has come, and what it must not change when it resumes."""

    config: dict[str, Any]
    captions_digest: str = ""  # Of the boxes, for a detector.
    epochs_done: int = 0
    steps_done: int = 0  # Of the next epoch,
    metric_totals: dict[str, tuple[float, float]] = Field(default_factory=dict)  # and their sums.
    best_score: float | None = None
    best_epoch: int | None = None
    # What a captioner's weights stand for, so that another run can start from them.
    tokens: tuple[str, ...] = ()
    styles: tuple[str, ...] = ()
    encoder: EncoderSpec | None = None


def read_progress(
    path: Path, config: Mapping[str, Any], chosen: Mapping[str, Any] | None = None
) -> Progress:
    """The progress in `path`, or none yet, to go on from under `config`. See `changes_scores`."""
    if not path.exists():
        return Progress(config=dict(config))
    progress = stored_progress(path)
    is_stale = changes_scores(
        with_commits(progress.config, config), config, chosen or {}, path.parent
    )
    best_score = None if is_stale else progress.best_score
    return progress.model_copy(update={"config": dict(config), "best_score": best_score})


def stored_progress(path: Path) -> Progress:
    return Progress.checked(_read_metadata(path)[1], str(path))


def stored_weights(path: Path) -> dict[str, np.ndarray]:
    """The model's variables, by the names that a preset has for them."""
    arrays = load_file(path).items()
    return {key.removeprefix("model/"): x for key, x in arrays if key.startswith("model/")}


def began_with(path: Path) -> dict[str, Any]:
    """The config in a checkpoint, or nothing if there is none yet."""
    return dict(_read_metadata(path)[1].get("config", {})) if path.exists() else {}


def write_checkpoint(path: Path, trainer: Trainer, progress: Progress) -> None:
    arrays = {name: np.asarray(v.numpy()) for name, v in training_state(trainer).items()}
    _write(path, arrays, FORMAT_VERSION, progress)


def write_progress(path: Path, progress: Progress) -> None:
    """Leaves the arrays as they are."""
    _write(path, load_file(path), _read_metadata(path)[0], progress)


def _write(path: Path, arrays: dict[str, np.ndarray], version: int, progress: Progress) -> None:
    values = {"format_version": version, **progress.model_dump(mode="json")}
    write_whole(path, save(arrays, metadata={"progress": json.dumps(values)}))


def restore_checkpoint(path: Path, trainer: Trainer) -> None:
    """Restores the weights, the seed states, and the optimizer with its step and averages."""
    (version, _), stored, state = _read_metadata(path), load_file(path), training_state(trainer)
    if version == 1:
        stored = with_names(stored, list(state), type(trainer.mirror))
    # A run has a loss scale only while its precision is float16, which may change.
    optional = {"loss_scale/dynamic_scale", "loss_scale/step_counter"}
    for name, value in stored.items():
        if name in state and value.shape == tuple(state[name].shape):
            state[name].assign(value)
        elif name not in optional:
            raise DataError(f"The checkpoint {path} has {name}, which does not fit this model.")
    if new := sorted(state.keys() - stored.keys() - optional):
        logger.warning("Not in the checkpoint, and so started afresh: %s.", ", ".join(new))


def training_state(trainer: Trainer) -> dict[str, keras.Variable]:
    """Every variable that a checkpoint holds, by its key there."""
    variables, optimizer = named_variables(trainer.mirror), trainer.optimizer
    state = {f"model/{name}": variable for name, variable in variables.items()}
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        state["loss_scale/dynamic_scale"] = optimizer.dynamic_scale
        state["loss_scale/step_counter"] = optimizer.step_counter
        optimizer = optimizer.inner_optimizer
    # Keras makes each kind of slot once for each trainable weight, in the weights' order.
    trained = [name for name, variable in variables.items() if variable.trainable]
    owners: dict[str, Iterator[str]] = defaultdict(lambda: iter(trained))
    for variable in optimizer.variables:
        name = variable.name
        if name not in ("iteration", "learning_rate"):
            slot = name.rpartition("_")[2]
            name = f"{next(owners[slot])}/{slot}"
        state[f"optimizer/{name}"] = variable
    return state


def _read_metadata(path: Path) -> tuple[int, dict[str, Any]]:
    """The format version, and the fields of `Progress`."""
    try:
        with safe_open(path, "numpy") as stored:
            values = json.loads(stored.metadata()["progress"])
        version = values.pop("format_version")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"The checkpoint {path} is damaged: {error}") from error
    if version > FORMAT_VERSION:
        raise DataError(f"{path} was written by a newer release. Upgrade keras_stylecap.")
    return version, values
