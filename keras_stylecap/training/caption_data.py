"""From photos and captions to a model's batches, and from the trained model to a preset."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import tensorflow as tf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.batches import CaptionBatches
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.stored_weights import copy_weights, warn_of_subclass
from keras_stylecap.models.style_seqcvae_settings import StyleSeqCVAESettings
from keras_stylecap.presets.config import CONFIG_FILE, WEIGHTS_FILE, PresetConfig
from keras_stylecap.presets.preset import MODEL_CLASSES, Preset
from keras_stylecap.training.attribute_prior import attribute_prior_table, check_attribute_prior
from keras_stylecap.training.calibration import calibrate
from keras_stylecap.training.callbacks import are_finite
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.training.corpus import Corpus
from keras_stylecap.training.pinning import with_interpolation
from keras_stylecap.training.validation import Validator

Model = TypeVar("Model", bound=CaptionModel[Any])
_ADAPT_PHOTOS = 1000  # The sample that the features' scale is taken from.


class CaptionData:
    """The fit scripts' vocabulary and batches, for your own `fit`.

    It reads the captions, and encodes the photos that the feature cache lacks.

    Args:
        config: A fit script's config, as a YAML file or a dict. Of `fit`, only `batch_size` and
            `seed` are used here.
        root: Where its relative paths start.

    Attributes:
        vocabulary: Its `tokens` are in the order of their ids.
        styles: In the order of their indices.
        feature_dim: Width of the encoder's features.

    Example:
        >>> data = CaptionData("my.yaml", "my_data")
        >>> model = data.build_model(SentiAttend, hidden_dim=256)
        >>> model.compile(optimizer="adam")
        >>> model.fit(data.training_dataset(), epochs=10, shuffle=False)
        >>> data.save_to_preset(model, "my_preset")
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any] | TrainingConfig,
        root: str | os.PathLike[str] = ".",
    ) -> None:
        if isinstance(config, str | os.PathLike):
            config = with_interpolation(TrainingConfig.from_yaml(Path(config)), {})
        elif not isinstance(config, TrainingConfig):  # A run's own is settled already.
            config = with_interpolation(TrainingConfig.checked(config, "config"), {})
        self.config, self.root = config, Path(root)
        self.corpus = corpus = Corpus(self.config, self.root)
        self.vocabulary, self.styles = corpus.vocabulary, tuple(corpus.styles)
        self.feature_dim: int = corpus.feature_dim
        # In this order, since with concepts both draw from one stream of random numbers.
        self.training: CaptionBatches = corpus.training_batches()
        self.validation = corpus.validation_batches() if corpus.validation else None

    def __str__(self) -> str:
        corpus = self.corpus
        total, labelled = (Counter(r.style for r in x) for x in (corpus.train, corpus.augmented))
        lines = [f"Training captions, of {len({r.photo for r in corpus.train}):,} photos:"]
        for style, count in total.items():
            note = f" ({labelled[style]:,} model-labelled)" if labelled[style] else ""
            lines.append(f"  {style}: {count:,}{note}")
        if without := sum(example.entry is None for example in self.training.examples):
            lines.append(f"  without a photo: {without:,}")
        return "\n".join([*lines, f"Vocabulary: {len(self.vocabulary.words):,} words."])

    def training_dataset(self) -> tf.data.Dataset:
        """One epoch of a model's inputs, shuffled afresh at each pass."""
        return self.training.reshuffled_dataset()

    def validation_dataset(self) -> tf.data.Dataset:
        """One caption for each validation photo and style."""
        if not self.validation:
            raise UsageError("The config has no `data.validation`.")
        return self.validation.reshuffled_dataset()

    def build_model(self, model_class: type[Model], **settings: Any) -> Model:
        """A new model of this data's sizes, adapted to its features.

        Args:
            model_class: `SentiAttend`, `StyleSeqCVAE`, or a subclass.
            **settings: Changes to the config's `model`, or other arguments of the class.
        """
        corpus, fields = self.corpus, model_class.settings_class.model_fields
        own = self.config.model | {key: settings.pop(key) for key in fields if key in settings}
        chosen = model_class.settings_class.checked(own, "`model`").for_styles(self.styles)
        table, own = None, chosen.model_dump()
        if isinstance(chosen, StyleSeqCVAESettings) and chosen.follows_attributes:
            config = self.config.changed(model=own)
            check_attribute_prior(config, self.root)
            table = attribute_prior_table(config, corpus, self.root)
            own["num_attributes"] = len(table)
        own |= settings
        model = model_class(len(self.vocabulary), len(self.styles), self.feature_dim, **own)
        self._check_fits(model)
        if table is not None:
            model.prior.table.assign(table)
        entries = list(dict.fromkeys(corpus.entries[record.photo] for record in corpus.train))
        sample = corpus.photo_inputs(entries[:: math.ceil(len(entries) / _ADAPT_PHOTOS)])
        real = sample["region_mask"] > 0 if "region_mask" in sample else ...
        model.adapt(sample["regions"][real], sample["pooled"])
        return model

    def save_to_preset(self, model: CaptionModel[Any], preset_dir: str | os.PathLike[str]) -> None:
        """Writes a model that was trained on this data as a preset, in place of one that is there.

        A preset runs no code of yours, so a subclass is stored as the class that it extends.
        """
        folder = Path(preset_dir).expanduser()
        is_preset = (folder / CONFIG_FILE).exists() and (folder / WEIGHTS_FILE).exists()
        if not is_preset and (folder.is_file() or any(folder.glob("[!.]*"))):
            raise UsageError(f"{folder} is neither empty nor a preset. Choose another folder.")
        self._check_fits(model)
        if not are_finite(model):
            raise UsageError("The model has weights that are infinite or NaN.")
        self.calibrated(self.validator(model)).save(folder, self.card(model))

    def validator(self, model: CaptionModel[Any]) -> Validator:
        """Its preset has `model` itself or, of a subclass, a copy in the class that it extends."""
        config, corpus, model = self.config, self.corpus, _as_stored(model)
        preset_config = PresetConfig(
            model_class=type(model).__name__,
            model={"feature_dim": model.feature_dim, **model.settings.model_dump()},
            encoder=corpus.encoder,
            grid_size=config.grid_size,
            regions=corpus.source.regions,
            styles=corpus.styles,
            search=config.search,
            style_search=config.style_search,
            rare_words=corpus.rare_words() if corpus.concepts else (),
        )
        preset = Preset(
            preset_config, self.vocabulary, model, corpus.source.finder, **self._concept_parts
        )
        return Validator(preset, corpus.entries, corpus.photo_inputs)

    def calibrated(self, validator: Validator) -> Preset:
        preset = validator.preset
        weights = calibrate(validator, self.corpus.validation) if self.corpus.concepts else None
        return replace(preset, config=preset.config.changed(confidence_weights=weights))

    def card(self, model: CaptionModel[Any]) -> str:
        written, augmented = len(self.corpus.written), len(self.corpus.augmented)
        return (
            f"# {model.title}\n\nStyles: {', '.join(self.styles)}. Trained on {written:,} given "
            f"and {augmented:,} model-labelled captions.\n"
        )

    @cached_property
    def _concept_parts(self) -> dict[str, Any]:
        if not (parts := self.corpus.concepts):
            return {}
        collocations = parts.collocations(self.corpus.train)
        return {"probe": parts.probe, "lines": parts.lines, "collocations": collocations}

    def _check_fits(self, model: CaptionModel[Any]) -> None:
        concepts, settings = self.corpus.concepts, model.settings
        pairs = {
            "vocabulary_size": (model.vocabulary_size, len(self.vocabulary)),
            "num_styles": (model.num_styles, len(self.styles)),
            "feature_dim": (model.feature_dim, self.feature_dim),
            "concepts": (bool(settings.concept_dim), bool(concepts)),
            "marks": (settings.marks, concepts.marks if concepts else settings.marks),
        }
        for name, (own, wanted) in pairs.items():
            if own != wanted:
                raise UsageError(f"The model has {name}={own}, and the data has {wanted}.")


def _as_stored(model: CaptionModel[Any]) -> CaptionModel[Any]:
    [base] = (x for x in MODEL_CLASSES.values() if isinstance(model, x))
    if type(model) is base:
        return model
    sizes = model.vocabulary_size, model.num_styles, model.feature_dim
    stored = base(*sizes, **model.settings.model_dump())
    copy_weights(model, stored)
    warn_of_subclass(type(model), base)
    return stored
