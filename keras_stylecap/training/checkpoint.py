"""Resuming a run. A checkpoint is one safetensors file, replaced whole after each epoch."""

import json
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

FORMAT_VERSION = 1


class Progress(Settings):
    """How far a run has come, and what it must not change when it resumes."""

    format_version: int = FORMAT_VERSION
    config: dict[str, Any]
    captions_digest: str = ""  # Of the boxes, for a detector.
    epochs_done: int = 0
    best_score: float | None = None


def open_run(folder: Path, config: Settings) -> tuple[Path, Progress]:
    """The checkpoint's path, and the progress of the run in `folder`, if there is one."""
    path = folder / "checkpoint.safetensors"
    if (folder / "best").exists() and not path.exists():
        raise UsageError(f"{folder} holds a model but no checkpoint. Choose another --out.")
    # A captioner's `model` is a plain dict, in which a default cannot be told from a choice.
    chosen = config.model_dump(mode="json", exclude={"machine", "model"}, exclude_defaults=True)
    return path, read_progress(path, config.model_dump(mode="json", exclude={"machine"}), chosen)


def read_progress(
    path: Path, config: Mapping[str, Any], chosen: Mapping[str, Any] | None = None
) -> Progress:
    """The progress in `path`, or none yet. A checkpoint of another config is refused.

    A key that the checkpoint lacks is a change only if it is `chosen`, and so not a default.
    """
    if not path.exists():
        return Progress(config=dict(config))
    try:
        with safe_open(path, "numpy") as stored:
            values = json.loads(stored.metadata()["progress"])
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"The checkpoint {path} is damaged: {error}") from error
    if values["format_version"] > FORMAT_VERSION:
        raise DataError(f"{path} was written by a newer release. Upgrade keras_stylecap.")
    progress = Progress.checked(values, str(path))
    if changes := [
        *_changes(progress.config, config, ""),
        *_additions(progress.config, chosen, ""),
    ]:
        raise UsageError(
            f"The run in {path.parent} began with other settings: {'; '.join(changes)}. "
            "Put them back, or choose another --out."
        )
    return progress


def write_checkpoint(path: Path, model: keras.Model, progress: Progress) -> None:
    arrays = {
        name: np.asarray(variable.numpy()) for name, variable in training_state(model).items()
    }
    write_whole(path, save(arrays, metadata={"progress": progress.model_dump_json()}))


def restore_checkpoint(path: Path, model: keras.Model) -> None:
    """Restores the weights, the dropout seeds, and the optimizer with its step and averages."""
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    stored = load_file(path)
    for name, variable in training_state(model).items():
        # A run has a loss scale only while its precision is float16.
        if name in stored or not name.startswith("loss_scale/"):
            variable.assign(stored[name])


def training_state(model: keras.Model) -> dict[str, keras.Variable]:
    """Every variable that a checkpoint holds, by its name there."""
    optimizer, scale = model.optimizer, []
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        scale = [optimizer.dynamic_scale, optimizer.step_counter]
        optimizer = optimizer.inner_optimizer
    groups = {"model": model.variables, "optimizer": optimizer.variables, "loss_scale": scale}
    return {f"{name}/{i}": v for name, group in groups.items() for i, v in enumerate(group)}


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
