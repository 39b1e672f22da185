"""Trains any of the models from a config."""

import os
from pathlib import Path

from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training.captioner_run import CaptionerRun
from keras_stylecap.training.detector_run import DetectorRun
from keras_stylecap.training.devices import warn_of_unused_card
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import check_trainable


def fit(
    model_class: type[SummedLossModel],
    config_file: str | os.PathLike[str],
    data: str | os.PathLike[str] = ".",
    out: str | os.PathLike[str] | None = None,
    strategy: str | Replicas = "auto",
    profile: tuple[int, int] | None = None,
) -> str:
    """Starts or resumes a run as a fit script does, and says where its models are.

    Args:
        model_class: `SentiAttend`, `StyleSeqCVAE`, `AttributeDetector`, or a subclass of one. The
            other arguments are the scripts' flags.
    """
    check_trainable(model_class)
    replicas = Replicas.named(strategy) if isinstance(strategy, str) else strategy
    warn_of_unused_card()  # Now, since encoding the photos can take hours.
    config, root = Path(config_file), Path(data)
    folder = Path(out) if out else Path("runs") / config.stem
    run = (
        CaptionerRun(model_class, config, root, folder, replicas.is_chief)
        if issubclass(model_class, CaptionModel)
        else DetectorRun(model_class, config, root, folder)
    )
    with replicas.reporting_lost_workers():
        run.fit(replicas, profile)
    return run.summary() if replicas.is_chief else "Done. The chief has the model."
