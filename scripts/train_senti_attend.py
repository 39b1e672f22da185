"""The fit script of Senti-Attend."""

from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    out: Annotated[Path | None, typer.Option(help="Default: runs/<config's name>.")] = None,
) -> None:
    """Trains Senti-Attend. Run it again to resume. The best model is the preset in OUT/best."""
    import_tensorflow_quietly()
    import keras

    from keras_stylecap import SentiAttend
    from keras_stylecap.training.config import TrainingConfig
    from keras_stylecap.training.optimizer import build_optimizer
    from keras_stylecap.training.run import Run

    config = TrainingConfig.from_yaml(config_file)
    run = Run(config, data, out or Path("runs") / config_file.stem)
    corpus, batches = run.corpus, run.corpus.training_batches()

    keras.utils.set_random_seed(config.fit.seed)
    model = SentiAttend(
        len(corpus.vocabulary), len(corpus.styles), corpus.feature_dim, **config.model.model_dump()
    )
    model.compile(
        build_optimizer(config.fit, batches.steps_per_epoch), jit_compile=config.machine.jit_compile
    )
    epochs = range(run.start(model), config.fit.epochs)
    if epochs:
        model.fit(
            batches.dataset(epochs),
            validation_data=corpus.validation_batches().dataset(range(1)),
            initial_epoch=epochs.start,
            epochs=epochs.stop,
            steps_per_epoch=batches.steps_per_epoch,
            shuffle=False,
            callbacks=run.callbacks(model),
        )
    print(f"Best validation CIDEr {run.progress.best_score:.1f}: {run.folder / 'best'}")


if __name__ == "__main__":
    typer.run(main)
