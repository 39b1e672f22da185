"""From a file of results and one of references to their scores."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.readers import read_senticap_pairs
from keras_stylecap.evaluation.caption_file import CaptionFile, read_together
from keras_stylecap.evaluation.matching import match
from keras_stylecap.evaluation.metrics.accuracy import SCORERS, Score, Scorer, TextsByPhoto
from keras_stylecap.evaluation.metrics.java_scorers import METEOR_SECONDS, meteor_scorer, spice
from keras_stylecap.evaluation.results import read_results
from keras_stylecap.evaluation.scorecard import Scorecard
from keras_stylecap.evaluation.training_set import TrainingSet
from keras_stylecap.text.lexicon import Lexicon
from keras_stylecap.text.styles import style_name

logger = logging.getLogger(__name__)

File = str | os.PathLike[str]

ON_REQUEST = ("meteor", "spice", "style", "judges")
FEW_PHOTOS = 50
_WARNINGS = {
    "no_result": "Photos with references but no result, which are not scored",
    "unknown_id": "Results of photos that the references lack, which are not scored",
    "renumbered": "The results' ids look renumbered, so these may be scored against another "
    "photo's references. Give each result the references' id, or its `file`",
    "id_of_other_file": "Results whose id is another photo's, which are matched by their file",
    "empty_caption": "Photos with an empty caption, which is scored as it is",
    "empty_reference": "Photos with an empty reference, which is left out",
    "unscored_style": "Styles that only the results or only the references have",
}


def evaluate(
    results: File,
    references: File | Iterable[File],
    *,
    split: str | None = None,
    only: File | None = None,
    style: str | None = None,
    n: int | None = None,
    metrics: str | Iterable[str] = (),
    pairs: File | None = None,
    training: File | Iterable[File] | None = None,
    training_only: File | None = None,
    photos: File | Iterable[File] = (),
    timeout: float = METEOR_SECONDS,
) -> dict[str, Any]:
    """Scores any captioner's results. docs/evaluation.md defines each key.

    The scores are at the top, as means over the styles, and under `styles` for each. `problems`
    lists the photos that could not be scored as given, and `failed` the metrics that failed.

    Args:
        results: COCO's list of `image_id` and `caption`, or a table, such as the JSON Lines or
            CSV of `stylecap caption`.
        references: COCO's, Flickr8k's, FlickrStyle's, SentiCap's or Karpathy's file, or a table.
            Several are used together.
        split: Of SentiCap or Karpathy. Default: all.
        only: A file with the names of the photos to score.
        style: The one style to score, or the style of results that name none.
        n: Score only this many captions of each photo, the first.
        metrics: Any of `meteor`, `spice`, `style` and `judges`, besides those that always run.
        pairs: SentiCap's file, for `style`. Default: `references` if it is that, else our lexicon.
        training: The training captions, for the share of novel captions.
        training_only: A file with the names of the training photos.
        photos: The folders of the scored and the training photos, for consensus re-ranking.
        timeout: Seconds that METEOR may take over one set of captions.

    Example:
        >>> evaluate("results.json", "captions_val2017.json", metrics=["meteor"])["cider"]
    """
    wanted = {name.strip().lower() for name in ([metrics] if isinstance(metrics, str) else metrics)}
    folders, training = _paths(photos), _paths(training or ())
    if unknown := sorted(wanted.difference(ON_REQUEST)):
        raise UsageError(
            f"No metric {unknown[0]!r} to ask for. There are: {', '.join(ON_REQUEST)}."
        )
    if (n is not None and n < 1) or not 0 < timeout < 1e6:
        raise UsageError("n must be 1 or more, and the timeout from 0 to a million seconds.")
    if (folders or training_only) and not training:
        raise UsageError("`photos` and `training_only` need the `training` captions.")
    if not (files := [CaptionFile(path) for path in _paths(references)]):
        raise UsageError("Give at least one file of references.")

    records = read_together(files, split, Path(only) if only else None)
    matched, problems = match(read_results(Path(results)), records, style and style_name(style), n)
    _warn(problems.found(), min(len(own.photos) for own in matched.values()))
    scored = [photo for own in matched.values() for photo in own.photos]
    training_set = _training_set(training, training_only, scored, folders) if training else None
    pairs = pairs or next((file.path for file in files if file.format == "senticap"), None)
    listed = _listed_pairs(pairs) if "style" in wanted else {}

    failed: dict[str, str] = {}
    cards = {name: Scorecard(own, failed) for name, own in matched.items()}
    with ExitStack() as stack:
        scorers = _scorers(wanted, timeout, stack)
        for name, card in cards.items():
            card.add_accuracy(scorers)
            card.add_diversity(training_set)
            if "style" in wanted:
                card.add_style(listed, name)
            if "judges" in wanted:
                card.add_judges()
    styles = {name: card.scores for name, card in cards.items()}
    return _means(list(styles.values())) | {
        "styles": styles,
        "problems": problems.found(),
        "failed": failed,
    }


def _paths(given: File | Iterable[File]) -> list[Path]:
    paths = map(Path, [given] if isinstance(given, str | os.PathLike) else given)
    return list({path.resolve(): path for path in paths}.values())


def _scorers(wanted: Collection[str], timeout: float, stack: ExitStack) -> dict[str, Scorer]:
    started = cache(lambda: stack.enter_context(meteor_scorer(timeout)))

    def meteor(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
        return started()(captions, references)

    asked = [scorer for scorer in (meteor, spice) if scorer.__name__ in wanted]
    return {scorer.__name__: scorer for scorer in (*SCORERS, *asked)}


def _training_set(
    paths: Iterable[File], only: File | None, scored: list[Path], folders: list[Path]
) -> TrainingSet:
    files = [CaptionFile(Path(path)) for path in paths]
    split = "train" if any(file.has_splits for file in files) else None
    records = read_together(files, split, Path(only) if only else None)
    return TrainingSet(records, scored, folders)


def _listed_pairs(senticap: File | None) -> dict[str, set[tuple[str, str]]]:
    if senticap:
        return read_senticap_pairs(Path(senticap))
    lexicon = Lexicon.load()
    return {
        style: {
            (a, noun)
            for a in adjectives
            for noun in lexicon.noun_index
            if lexicon.allows(style, a, noun)
        }
        for style, adjectives in lexicon.styles.items()
    }


def _warn(problems: dict[str, list[int | str]], photos: int) -> None:
    for kind, ids in problems.items():
        named = ", ".join(map(repr, ids[:5])) + ", ..." * (len(ids) > 5)
        logger.warning("%s (%s): %s", _WARNINGS[kind], f"{len(ids):,}", named)
    if photos < FEW_PHOTOS:
        logger.warning(
            "CIDEr weighs words by how rare they are among the scored photos, so on so few (%d) it "
            "is not reliable. On one photo it is always 0.",
            photos,
        )


def _means(styles: list[dict[str, Any]]) -> dict[str, Any]:
    if len(styles) == 1:
        return dict(styles[0])
    shared = [key for key in styles[0] if all(isinstance(x.get(key), int | float) for x in styles)]
    return {key: fmean(x[key] for x in styles) for key in shared if key not in ("photos", "n")}
