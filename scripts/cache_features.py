"""Fills the feature cache ahead of training."""

from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    shard: Annotated[int, typer.Option(help="This machine's share, counted from 0.")] = 0,
    shards: Annotated[int, typer.Option(help="How many machines share the work.")] = 1,
) -> None:
    """Encodes a config's photos, or one machine's share of them. Run it again to resume."""
    import_tensorflow_quietly()
    from keras_stylecap.training.config import TrainingConfig
    from keras_stylecap.training.corpus import read_all
    from keras_stylecap.training.photo_source import feature_cache
    from keras_stylecap.training.pinning import with_interpolation

    config = with_interpolation(TrainingConfig.from_yaml(config_file), {})
    records = read_all((*config.data.train, *config.data.validation), data)
    cache = feature_cache(config)
    entries = cache.fill((record.photo for record in records), shard, shards)
    print(f"{len(entries):,} photos are in {cache.folder}")


if __name__ == "__main__":
    typer.run(main)
