"""Starts a captioner from a preset or a checkpoint, whose words and styles may be other ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_stylecap.core.errors import UsageError
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.presets.config import find_preset
from keras_stylecap.presets.preset import Preset
from keras_stylecap.training import checkpoint
from keras_stylecap.vision.encoder_spec import EncoderSpec

# The axis of each weight that has a place for every word, or for every style.
_BY_WORD = {
    "word_embedding/embeddings": 0,
    "word_bias": 0,
    "word_head/kernel": 1,
    "style_words/kernel": 1,
}
_BY_STYLE = {
    "e1/embeddings": 0,
    "e2/embeddings": 0,
    "style_head/kernel": 1,
    "style_head/bias": 0,
    "prior/learned": 0,
}
_BY_ONE_HOT_STYLE = {"style_gates/kernel": 0, "style_words/kernel": 0}
_FROM_DATA = "prior/table"


class Start(NamedTuple):
    path: Path
    weights: Mapping[str, np.ndarray]
    tokens: Sequence[str]
    styles: Sequence[str]
    encoder: EncoderSpec | None


def read_start(name: str) -> Start:
    """`name` is a checkpoint's file, or a preset."""
    if (path := Path(name).expanduser()).is_file():
        progress = checkpoint.stored_progress(path)
        if not progress.tokens:
            raise UsageError(
                f"`start_from` names {path}, which lists no words: it is a detector's, or from an "
                "earlier release. Name a preset, such as that run's `best`."
            )
        weights = checkpoint.stored_weights(path)
        return Start(path, weights, progress.tokens, progress.styles, progress.encoder)
    preset = Preset.load(path := find_preset(name))
    weights = {name: weight.numpy() for name, weight in named_weights(preset.model).items()}
    styles = [*preset.config.styles][: preset.model.num_styles]  # Not those of its voices.
    return Start(path, weights, preset.vocabulary.tokens, styles, preset.config.encoder)


def warm_start(
    model: CaptionModel[Any], tokens: Sequence[str], styles: Sequence[str], start: Start
) -> list[str]:
    """Copies each weight that has the same name and shape, and gives the names of the others.

    Words and styles go by their names, and new ones keep the values that they have.
    """
    is_one_hot = getattr(model.settings, "variant", None) == "no_e1_e2_l2"
    by_style = _BY_STYLE | (_BY_ONE_HOT_STYLE if is_one_hot else {})
    kinds = (_BY_WORD, tokens, start.tokens), (by_style, styles, start.styles)
    fresh = []
    for name, weight in named_weights(model).items():
        labels = {axes[name]: (ours, theirs) for axes, ours, theirs in kinds if name in axes}
        source = None if name == _FROM_DATA else start.weights.get(name)
        if source is not None and _fits(source.shape, weight.shape, labels):
            weight.assign(_merged(np.array(weight.numpy()), source, labels))
        else:
            fresh.append(name)
    return fresh


Labels = Mapping[int, tuple[Sequence[str], Sequence[str]]]  # For an axis: ours, and theirs.


def _fits(source: Sequence[int], target: Sequence[int], labels: Labels) -> bool:
    return [*source] == [len(labels[i][1]) if i in labels else n for i, n in enumerate(target)]


def _merged(target: np.ndarray, source: np.ndarray, labels: Labels) -> np.ndarray:
    places = [
        np.intersect1d(*labels[axis], return_indices=True)[1:] if axis in labels else [range(n)] * 2
        for axis, n in enumerate(target.shape)
    ]
    ours, theirs = zip(*places, strict=True)
    target[np.ix_(*ours)] = source[np.ix_(*theirs)]
    return target
