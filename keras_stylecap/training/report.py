"""The tables of docs/results.md, as Markdown."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from keras_stylecap.data.batches import PhotoInputs
from keras_stylecap.data.feature_cache import FeatureCache
from keras_stylecap.data.record import NEUTRAL
from keras_stylecap.data.source import Source
from keras_stylecap.encoders.image_encoder import ImageEncoder
from keras_stylecap.errors import DataError
from keras_stylecap.metrics import style as style_metrics
from keras_stylecap.metrics.accuracy import accuracy
from keras_stylecap.preset import Preset
from keras_stylecap.settings import Settings
from keras_stylecap.training.validation import Validator, references_by_photo

POLARITIES = ("positive", "negative")


class HeldOut(Settings):
    flickr8k_test: Source
    coco_val: Source
    flickrstyle_dev: tuple[Source, ...]


class Trial:
    """One preset on one data set."""

    def __init__(self, preset: Preset, source: Source, root: Path, cache_root: Path) -> None:
        by_photo = references_by_photo(source.read(root))
        self.references = list(by_photo.values())
        self.styles = preset.config.styles
        encoder = ImageEncoder(preset.config.encoder, jit_compile=True)
        entries = FeatureCache(cache_root, encoder).fill(by_photo)
        if len(entries) < len(by_photo):
            raise DataError(f"Scores on {source.captions} need all of its photos.")
        inputs = PhotoInputs(next(iter(entries.values())), preset.config.grid_size, memory_gb=1)
        validator = Validator(preset, entries, inputs)
        self.captions = cache(lambda style: validator.captions(list(by_photo), style))

    def scores(self, style: str) -> dict[str, float]:
        return accuracy(self.captions(style), self.references)

    def grounding(self, styles: Sequence[str]) -> list[bool]:
        return [
            match
            for style in styles
            for match in style_metrics.grounded_adjectives(
                self.captions(style), self.references, self.styles[style].markers
            )
        ]


def accuracy_table(trials: dict[str, Trial]) -> str:
    keys = ("bleu_1", "bleu_4", "rouge_l", "cider")
    rows = [
        [name, f"{len(trial.references):,}", *map(trial.scores(NEUTRAL).get, keys)]
        for name, trial in trials.items()
    ]
    return _table(["Neutral captions", "Photos", "BLEU-1", "BLEU-4", "ROUGE-L", "CIDEr"], rows)


def sentiment_table(trial: Trial, unenforced: Trial) -> str:
    neutral = trial.scores(NEUTRAL)["cider"]
    columns = []
    for style, opposite in (POLARITIES, POLARITIES[::-1]):
        captions = trial.captions(style)
        own, other = trial.styles[style].markers, trial.styles[opposite].markers
        plain = [style_metrics.without_adjectives(caption, own) for caption in captions]
        cider = accuracy(plain, trial.references)["cider"]
        commonest = style_metrics.adjective_counts(captions, own).most_common(5)
        columns.append(
            {
                "Own adjective and none of the other, %": style_metrics.styled_share(
                    captions, own, other
                ),
                "The same with `enforce_style: false`, %": style_metrics.styled_share(
                    unenforced.captions(style), own, other
                ),
                "VADER agrees, %": style_metrics.vader_agreement(captions, style == "positive"),
                "CIDEr with the adjectives taken out": cider,
                "The same, % of neutral": 100 * cider / neutral,
                "Adjective entropy, bits": f"{style_metrics.adjective_entropy(captions, own):.2f}",
                "Commonest adjectives": ", ".join(f"{word} {n}" for word, n in commonest),
            }
        )
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return _table(["Flickr8k test", "Positive", "Negative"], rows)


def people_table(trial: Trial) -> str:
    said = {s: style_metrics.said_of_people(trial.captions(s)).most_common() for s in trial.styles}
    rows = [[s, ", ".join(f"{w} {n}" for w, n in words) or "none"] for s, words in said.items()]
    return _table(["Style", "Negative words said of a person"], rows)


def grounding_table(ours: Trial, baseline: Trial) -> str:
    rows = []
    for styles in (POLARITIES[:1], POLARITIES[1:], POLARITIES):
        matches = [trial.grounding(styles) for trial in (ours, baseline)]
        rates = [100 * sum(m) / len(m) for m in matches]
        cells = [f"{r:.1f}% ({sum(m)} of {len(m):,})" for r, m in zip(rates, matches, strict=True)]
        rows.append([" and ".join(styles), *cells, rates[0] / rates[1] if rates[1] else "-"])
    return _table(["Style", "Photo rule (shipped)", "Random rule", "Ratio"], rows)


def written_styles_table(trials: dict[str, Trial]) -> str:
    keys = ("bleu_1", "bleu_4", "rouge_l", "cider")
    rows = [
        [style, asked, *map(trial.scores(asked).get, keys)]
        for style, trial in trials.items()
        for asked in (style, NEUTRAL)
    ]
    return _table(["References", "Captions", "BLEU-1", "BLEU-4", "ROUGE-L", "CIDEr"], rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{x:.1f}" if isinstance(x, float) else str(x) for x in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
