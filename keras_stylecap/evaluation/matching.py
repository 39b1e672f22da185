"""Matches each result to its photo's references, and lists what is left unmatched."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.data.record import Record
from keras_stylecap.evaluation.photo_index import Id, PhotoIndex
from keras_stylecap.evaluation.results import Result
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize


class Matched(NamedTuple):
    """One style's photos, with the captions and the references of each."""

    photos: list[Path]
    captions: list[list[str]]
    references: list[list[str]]


@dataclass
class Problems:
    no_result: list[Id] = field(default_factory=list)
    unknown_id: list[Id] = field(default_factory=list)
    renumbered: list[Id] = field(default_factory=list)
    id_of_other_file: list[Id] = field(default_factory=list)
    empty_caption: list[Id] = field(default_factory=list)
    empty_reference: list[Id] = field(default_factory=list)
    unscored_style: list[Id] = field(default_factory=list)

    def found(self) -> dict[str, list[Id]]:
        return {kind: list(dict.fromkeys(ids)) for kind, ids in vars(self).items() if ids}


def match(
    results: Sequence[Result], records: Sequence[Record], style: str | None, n: int | None
) -> tuple[dict[str, Matched], Problems]:
    """By style. `n` keeps the first captions of each photo."""
    problems, index = Problems(), PhotoIndex(records)
    photos = index.photos
    problems.empty_reference = [r.image_id for r in records if not tokenize(r.text)]
    records = [r for r in records if tokenize(r.text)]
    identified = _identified(results, index, problems)
    matched = {}
    for name, (asked, written) in _styles(results, records, style, problems).items():
        references = _by_photo((r.image_id, r.text) for r in records if r.style == written)
        captions = _by_photo((photo, r.text) for photo, r in identified if r.style == asked)
        problems.no_result += [photo for photo in references if photo not in captions]
        if scored := [photo for photo in references if photo in captions]:
            own = [captions[photo][:n] for photo in scored]
            problems.empty_caption += [
                photo
                for photo, texts in zip(scored, own, strict=True)
                if not all(map(tokenize, texts))
            ]
            matched[name] = Matched(
                [photos[x] for x in scored], own, [references[x] for x in scored]
            )
    if not matched:
        raise DataError(
            f"No result is of a photo that has references. The first is of "
            f"{results[0].image_id!r}, and the references' first photo is {next(iter(photos))!r}."
        )
    return matched, problems


def _styles(
    results: Sequence[Result], records: Sequence[Record], wanted: str | None, problems: Problems
) -> dict[str, tuple[str | None, str]]:
    """Maps each scored style to the style of its results and the style of its references."""
    asked, written = (list(dict.fromkeys(x.style for x in side)) for side in (results, records))
    styles: dict[str, tuple[str | None, str]]
    if not set(written) - {NEUTRAL}:  # References without a style serve every style.
        styles = {style or wanted or NEUTRAL: (style, NEUTRAL) for style in asked}
    elif len(asked) == 1 and asked[0] not in written:  # So do results without a style.
        styles = {style: (asked[0], style) for style in written if style}
    else:
        styles = {style: (style, style) for style in asked if style and style in written}
    if wanted:
        if wanted not in styles:
            raise UsageError(f"Cannot score the style {wanted!r}, only: {', '.join(styles)}.")
        return {wanted: styles[wanted]}
    for side, used in zip((asked, written), zip(*styles.values(), strict=True), strict=False):
        problems.unscored_style += [style or "none" for style in side if style not in used]
    return styles


def _identified(
    results: Sequence[Result], index: PhotoIndex, problems: Problems
) -> list[tuple[Id, Result]]:
    """A result names its photo by its file or, failing that, by the references' id."""
    found = [
        (r, index.by_file(r.file) if r.file else None, index.by_id(r.image_id)) for r in results
    ]
    problems.id_of_other_file = [
        result.image_id
        for result, by_file, by_id in found
        if None not in (by_file, by_id) and by_file != by_id
    ]
    identified, files, numbered = [], dict[Id, str](), []
    for result, photo, by_id in found:
        # Where some ids are shown to be wrong, none is trusted over a file.
        if photo is None and not (result.file and problems.id_of_other_file):
            photo = index.by_file(str(result.image_id)) if by_id is None else by_id
            numbered.append(result.image_id)
        if photo is None:
            problems.unknown_id.append(result.image_id)
            continue
        if result.file and files.setdefault(photo, result.file) != result.file:
            raise DataError(
                f"Both {files[photo]!r} and {result.file!r} pass for the photo {photo!r}."
            )
        identified.append((photo, result))
    lacks_some = len({photo for photo, _ in identified}) < len(index.photos)
    if problems.unknown_id and lacks_some and _count_up(numbered):
        problems.renumbered = [x for x in numbered if index.by_id(x) is not None]
    return identified


def _count_up(ids: Iterable[Id]) -> bool:
    """Whether they run from 0 or 1 with few gaps, as the counter of a loop does."""
    texts = {str(image_id).strip() for image_id in ids}
    return len(texts) > 1 and texts <= set(map(str, range(len(texts) * 5 // 4 + 1)))


def _by_photo(texts: Iterable[tuple[Id, str]]) -> dict[Id, list[str]]:
    grouped = defaultdict(list)
    for photo, text in texts:
        grouped[photo].append(text)
    return dict(grouped)
