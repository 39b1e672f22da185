"""Trains any of the models from a config."""

from pathlib import Path

from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.summed_loss_model import SummedLossModel
from keras_stylecap.training.captioner_run import CaptionerRun
from keras_stylecap.training.detector_run import DetectorRun
from keras_stylecap.training.replicas import Replicas


def fit(
    model_class: type[SummedLossModel],
    config_file: Path,
    data: Path,
    out: Path | None,
    replicas: Replicas | None = None,
    profile: tuple[int, int] | None = None,
) -> str:
    """Starts or resumes a run, and says where its best model is."""
    replicas, folder = replicas or Replicas(), out or Path("runs") / config_file.stem
    run = (
        CaptionerRun(model_class, config_file, data, folder)
        if issubclass(model_class, CaptionModel)
        else DetectorRun(config_file, data, folder)
    )
    with replicas.reporting_lost_workers():
        run.fit(replicas, profile)
    return run.summary() if replicas.is_chief else "Done. The chief has the model."
