"""Model-labelled positive and negative captions, made from a data set's neutral ones."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.settings import Settings
from keras_stylecap.data.adjective_rules import AdjectiveRule, PhotoRule, RandomRule
from keras_stylecap.data.record import Record
from keras_stylecap.data.source import Source
from keras_stylecap.text.augmentation import Augmenter
from keras_stylecap.text.lexicon import Lexicon
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import detokenize, tokenize
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.phrase_encoder import encode_phrases


class AugmentationSettings(Settings):
    """
    Args:
        rule: `photo` needs SigLIP 2 as the encoder; `random` is the paper's.
        pair_sources: Captions that only lend their adjective-noun pairs, and need no photos.
        lexicon: A file laid out like `text/lexicon.yaml`, in its place.
        frequency_weight: How much `photo` favours a pair for each log of its count.
        rebalance: From 0 to 1, how far decoding leans towards the adjectives that people use.
    """

    rule: Literal["photo", "random"] = "photo"
    pair_sources: tuple[Source, ...] = ()
    lexicon: Path | None = None
    frequency_weight: NonNegativeFloat = 0.1
    rebalance: NonNegativeFloat = 0.0


def augment(
    records: Sequence[Record],
    pooled: Mapping[Path, np.ndarray],
    lexicon: Lexicon,
    settings: AugmentationSettings,
    encoder: EncoderSpec,
    root: Path,
    seed: int,
) -> list[Record]:
    """One new record for each neutral record and each style of the lexicon that fits it."""
    lent = [record for source in settings.pair_sources for record in source.read(root)]
    augmenter = Augmenter(lexicon, (tuple(tokenize(r.text)) for r in (*records, *lent)))
    if not augmenter.counts:
        raise DataError("No caption has a pair of the lexicon. Add `augmentation.pair_sources`.")
    neutral = [(r, tuple(tokenize(r.text))) for r in records if r.style == NEUTRAL]
    rule: AdjectiveRule = RandomRule(seed)
    if settings.rule == "photo" and neutral:
        groups: dict[Path, set[str]] = defaultdict(set)
        for record, words in neutral:
            groups[record.photo] |= augmenter.groups_in(words)
        rule = PhotoRule(
            {photo: pooled[photo] for photo in groups},
            groups,
            {pair: settings.frequency_weight * math.log(n) for pair, n in augmenter.counts.items()},
            partial(encode_phrases, encoder),
        )
    return [
        record._replace(text=detokenize(styled), style=style)
        for record, words in neutral
        for style in lexicon.styles
        if (styled := augmenter.restyle(words, style, partial(rule, record.photo)))
    ]
