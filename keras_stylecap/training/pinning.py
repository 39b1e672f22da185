"""Fixes the commit and the resize of a run's pretrained networks, so that resuming keeps them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from keras_stylecap.core.hub import newest_commit
from keras_stylecap.training.config import DetectorTrainingConfig, RunConfig, TrainingConfig
from keras_stylecap.training.warm_start import read_start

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
    return with_interpolation(config.model_copy(update=changes), began_with)


def with_interpolation(config: Config, began_with: Mapping[str, Any]) -> Config:
    """If `config` leaves it open: the checkpoint's, that of `start_from`, or the encoder's own."""
    encoder = config.encoder
    if encoder.interpolation or began_with:
        chosen = encoder.interpolation or began_with.get("encoder", {}).get("interpolation")
    else:
        chosen = encoder.own_interpolation()
        if chosen != "bilinear" and isinstance(config, TrainingConfig) and config.start_from:
            earlier = read_start(config.start_from).encoder
            chosen = earlier and earlier.interpolation
    # One spelling of bilinear, so that equal encoders compare equal.
    encoder = encoder.model_copy(update={"interpolation": None if chosen == "bilinear" else chosen})
    return config.model_copy(update={"encoder": encoder})


def _commit_of(name: str, stored: Mapping[str, Any] | None) -> str | None:
    return stored.get("revision") if stored and stored.get("name") == name else None
