"""Resuming a run. A checkpoint is one safetensors file, replaced whole after each epoch.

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
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.settings import Settings
from keras_stylecap.models.stored_weights import named_variables
from keras_stylecap.training.checkpoint_v1 import with_names
from keras_stylecap.training.trainer import Trainer

FORMAT_VERSION = 2
CHECKPOINT_FILE = "checkpoint.safetensors"

logger = logging.getLogger(__name__)


class Progress(Settings):
    """How far a run has come, and what it must not change when it resumes."""

    config: dict[str, Any]
    captions_digest: str = ""  # Of the boxes, for a detector.
    epochs_done: int = 0
    best_score: float | None = None


def read_progress(
    path: Path, config: Mapping[str, Any], chosen: Mapping[str, Any] | None = None
) -> Progress:
    """The progress in `path`, or none yet. A checkpoint of another config is refused.

    `chosen` is the part of `config` that differs from the defaults. A key that the checkpoint
    lacks, because an earlier release wrote it, counts as a change only if it is in `chosen`.
    """
    if not path.exists():
        return Progress(config=dict(config))
    progress = Progress.checked(_read_metadata(path)[1], str(path))
    progress = progress.changed(config=_with_commits(progress.config, config))
    old, chosen = _of_training(progress.config), _of_training(chosen or {})
    if changes := [*_changes(old, config, ""), *_additions(old, chosen, "")]:
        raise UsageError(
            f"The run in {path.parent} began with other settings: {'; '.join(changes)}. "
            "Put them back, or choose another --out."
        )
    if any(_changes(progress.config, config, "")):
        # Scores under another search do not compare.
        return progress.model_copy(update={"config": dict(config), "best_score": None})
    return progress


def began_with(path: Path) -> dict[str, Any]:
    """The config in a checkpoint, or nothing if there is none yet."""
    return dict(_read_metadata(path)[1].get("config", {})) if path.exists() else {}


def _with_commits(old: Any, new: Any) -> Any:
    """Release 0.1 stored null for a network's revision. Such a run takes the one now in use."""
    if not (isinstance(old, dict) and isinstance(new, Mapping)):
        return old
    return {
        key: (value or new.get(key)) if key == "revision" else _with_commits(value, new.get(key))
        for key, value in old.items()
    }


def _of_training(config: Mapping[str, Any]) -> dict[str, Any]:
    """Without the search, which does not touch the weights."""
    return {key: value for key, value in config.items() if key not in ("search", "style_search")}


def write_checkpoint(path: Path, trainer: Trainer, progress: Progress) -> None:
    arrays = {name: np.asarray(v.numpy()) for name, v in training_state(trainer).items()}
    values = {"format_version": FORMAT_VERSION, **progress.model_dump(mode="json")}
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


def _additions(old: Any, chosen: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(chosen, Mapping):
        for name, value in chosen.items():
            inner = f"{key}.{name}".lstrip(".")
            if name in old:
                yield from _additions(old[name], value, inner)
            else:
                yield f"{inner} was not set and is now {value!r}"


def _changes(old: Any, new: Any, key: str) -> Iterator[str]:
    """Walks the old keys only, so that a setting added by a later release is no change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, Mapping):
        for name, value in old.items():
            yield from _changes(value, new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key} was {old!r} and is now {new!r}"
