"""The command that each fit script runs."""

from collections.abc import Callable
from pathlib import Path

import keras_stylecap
from keras_stylecap.cli import script_options as options
from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors


def fit_command(class_name: str, title: str) -> Callable[..., None]:
    """Takes the model's class by name, so that `--help` does not import TensorFlow."""

    @reporting_errors()
    def main(
        config_file: options.ConfigFile,
        data: options.DataFolder = Path(),
        out: options.RunFolder = None,
        strategy: options.Strategy = "auto",
        profile: options.ProfiledSteps = None,
    ) -> None:
        # Workers can join each other only before TensorFlow has found its devices.
        import_tensorflow_quietly(find_devices=False)
        from keras_stylecap.training.replicas import Replicas

        replicas = Replicas.named(strategy)
        import_tensorflow_quietly()
        from keras_stylecap.training.fit import fit

        print(fit(getattr(keras_stylecap, class_name), config_file, data, out, replicas, profile))

    main.__doc__ = f"Trains {title}. Run it again to resume. The models are OUT/best and OUT/last."
    return main
