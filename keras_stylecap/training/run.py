"""A run's folder: its TensorBoard logs, its checkpoint and its best preset."""

import hashlib
import json
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import keras
import tensorflow as tf
import yaml

from keras_stylecap.data.photos import load_photo
from keras_stylecap.errors import DataError, StylecapError, UsageError
from keras_stylecap.files import write_whole
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.preset import Preset
from keras_stylecap.preset_config import PresetConfig
from keras_stylecap.training.caption_sheet import caption_sheet
from keras_stylecap.training.checkpoint import read_progress, restore_checkpoint, write_checkpoint
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.validation import Validator

SAMPLE_PHOTOS = 8
DIVERSITY_PHOTOS = 50


class Run:
    """Starts in an empty `folder`, or resumes the run that is there."""

    def __init__(self, config: TrainingConfig, data: Path, folder: Path) -> None:
        self.config = config
        self.folder = folder
        self.checkpoint = folder / "checkpoint.safetensors"
        if (folder / "best").exists() and not self.checkpoint.exists():
            raise UsageError(f"{folder} holds a model but no checkpoint. Choose another --out.")
        settings = config.model_dump(mode="json", exclude={"machine"})
        progress = read_progress(self.checkpoint, settings)
        self.corpus = Corpus(config, data)
        captions = [(record.style, record.text) for record in self.corpus.written]
        digest = hashlib.sha256(json.dumps([captions, self.corpus.vocabulary.words]).encode())
        if progress.captions_digest not in ("", digest.hexdigest()):
            raise DataError(f"The training captions have changed since the run in {folder} began.")
        self.progress = progress.changed(captions_digest=digest.hexdigest())
        if self.corpus.augmented:
            lines = (json.dumps(record._asdict(), default=str) for record in self.corpus.augmented)
            write_whole(folder / "augmented.jsonl", "".join(f"{x}\n" for x in lines).encode())

    def start(self, model: CaptionModel[Any]) -> int:
        """Readies a compiled model, and returns the epoch to start from."""
        if self.checkpoint.exists():
            restore_checkpoint(self.checkpoint, model)
        else:
            entries = list(dict.fromkeys(self.corpus.entries[r.photo] for r in self.corpus.train))
            model.adapt(**self.corpus.photo_inputs(entries[:: math.ceil(len(entries) / 1000)]))
            # So that a `best` folder never exists without a checkpoint to resume from.
            model.optimizer.build(model.trainable_variables)
            write_checkpoint(self.checkpoint, model, self.progress)
        return self.progress.epochs_done

    def callbacks(self, model: CaptionModel[Any]) -> list[keras.callbacks.Callback]:
        averaging = self.config.fit.average_momentum is not None
        return [
            *([keras.callbacks.SwapEMAWeights()] if averaging else []),
            _EpochEnd(self, model),
            keras.callbacks.TensorBoard(str(self.folder / "logs"), write_graph=False),
        ]


class _EpochEnd(keras.callbacks.Callback):
    """Scores the validation captions, keeps the best preset, and writes the checkpoint."""

    def __init__(self, run: Run, model: CaptionModel[Any]) -> None:
        super().__init__()
        self.run = run
        config, corpus = run.config, run.corpus
        preset_config = PresetConfig(
            model_class=type(model).__name__,
            model={"feature_dim": model.feature_dim, **model.settings.model_dump()},
            encoder=corpus.encoder,
            grid_size=config.grid_size,
            styles=corpus.styles,
            search=config.search,
            style_search=config.style_search,
        )
        self.preset = Preset(preset_config, corpus.vocabulary, model)
        self.validator = Validator(self.preset, corpus.entries, corpus.photo_inputs)
        self.writer = tf.summary.create_file_writer(str(run.folder / "logs" / "samples"))
        # Indented, so that Markdown shows it as it is.
        self.settings = textwrap.indent(
            yaml.safe_dump(run.progress.config, sort_keys=False), "    "
        )

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        with self.writer.as_default():
            tf.summary.text("settings", self.settings, step=0)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise StylecapError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}. The checkpoint and the best "
                "model are from before that. Try a lower `fit.learning_rate`."
            )
        run, best = self.run, self.run.progress.best_score
        with self._averaged_weights():
            scores = self.validator.cider(run.corpus.validation)
            logs["val_cider"] = score = fmean(scores.values())
            if len(scores) > 1:
                logs.update({f"val_cider_{style}": value for style, value in scores.items()})
            photos = list(dict.fromkeys(record.photo for record in run.corpus.validation))
            if self.model.latent_dim:
                logs["val_distinct"] = self.validator.distinct_draws(photos[:DIVERSITY_PHOTOS])
            self._show_samples(photos[:SAMPLE_PHOTOS], epoch)
            if best is None or score > best:
                best = score
                self.preset.save(run.folder / "best", self._card(epoch, score))
        run.progress = run.progress.changed(epochs_done=epoch + 1, best_score=best)
        write_checkpoint(run.checkpoint, self.model, run.progress)

    @contextmanager
    def _averaged_weights(self) -> Iterator[None]:
        if not self.model.optimizer.use_ema:
            yield
            return
        swap = keras.callbacks.SwapEMAWeights()
        swap.set_model(self.model)
        swap.on_test_begin()
        yield
        swap.on_test_end()

    def _show_samples(self, photos: list[Path], epoch: int) -> None:
        corpus = self.run.corpus
        captions = {style: self.validator.captions(photos, style) for style in corpus.styles}
        with self.writer.as_default():
            for index, photo in enumerate(photos):
                own = {style: texts[index] for style, texts in captions.items()}
                sheet = caption_sheet(load_photo(photo), own)
                tf.summary.image(f"captions/{index}", sheet[None], step=epoch)
        self.writer.flush()

    def _card(self, epoch: int, score: float) -> str:
        corpus = self.run.corpus
        return (
            f"# {self.model.title}\n\nStyles: {', '.join(corpus.styles)}. Trained on "
            f"{len(corpus.written):,} given and {len(corpus.augmented):,} model-labelled captions. "
            f"Validation CIDEr: {score:.1f}, after epoch {epoch + 1}.\n\n"
            f"## Settings\n\n{self.settings}"
        )
