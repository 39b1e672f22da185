"""Fixes the commit of a run's pretrained networks, so that resuming cannot change them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from keras_stylecap.core.hub import newest_commit
from keras_stylecap.training.config import DetectorTrainingConfig, RunConfig, TrainingConfig

Config = TypeVar("Config", bound=RunConfig)


def pinned(config: Config, began_with: Mapping[str, Any]) -> Config:
    """Each revision that `config` leaves open is the checkpoint's, or else the newest."""
    if isinstance(config, TrainingConfig) and config.regions:  # Its `encoder` is not used.
        return config
    encoder = config.encoder
    revision = encoder.revision or _commit_of(encoder.name, began_with.get("encoder"))
    changes: dict[str, Any] = {"encoder": encoder.changed(revision=revision).pinned()}
    if isinstance(config, DetectorTrainingConfig) and (resnet := config.model.resnet):
        stored = _commit_of(resnet.name, began_with.get("model", {}).get("resnet"))
        revision = resnet.revision or stored or newest_commit(resnet.name)
        changes["model"] = config.model.changed(resnet=resnet.changed(revision=revision))
    return config.model_copy(update=changes)


def _commit_of(name: str, stored: Mapping[str, Any] | None) -> str | None:
    return stored.get("revision") if stored and stored.get("name") == name else None
