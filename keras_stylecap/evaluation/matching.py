"""Matches each result to its photo's references, and lists what is left unmatched."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.data.record import Record, photo_id
from keras_stylecap.evaluation.results import Result
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize

Id = int | str


class Matched(NamedTuple):
    """One style's photos, with the captions and the references of each."""

    photos: list[Path]
    captions: list[list[str]]
    references: list[list[str]]


@dataclass
class Problems:
    no_result: list[Id] = field(default_factory=list)
    unknown_id: list[Id] = field(default_factory=list)
    empty_caption: list[Id] = field(default_factory=list)
    empty_reference: list[Id] = field(default_factory=list)
    unscored_style: list[Id] = field(default_factory=list)

    def found(self) -> dict[str, list[Id]]:
        return {kind: list(dict.fromkeys(ids)) for kind, ids in vars(self).items() if ids}


def match(
    results: Sequence[Result], records: Sequence[Record], style: str | None, n: int | None
) -> tuple[dict[str, Matched], Problems]:
    """By style. `n` keeps the first captions of each photo."""
    problems, photos = Problems(), {record.image_id: record.photo for record in records}
    problems.empty_reference = [r.image_id for r in records if not tokenize(r.text)]
    records = [r for r in records if tokenize(r.text)]
    identified = _identified(results, photos, problems)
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
    results: Sequence[Result], photos: dict[Id, Path], problems: Problems
) -> list[tuple[Id, Result]]:
    """A result names its photo by the references' id or, failing that, by a file's name."""
    ids, names = {str(image_id): image_id for image_id in photos}, defaultdict(set)
    for image_id, path in photos.items():
        aliases = {path.name, str(photo_id(path.name))}
        # Among numbered photos, "5" is an id, and not the file 5.jpg.
        aliases |= set() if isinstance(image_id, int) and path.stem.isdigit() else {path.stem}
        for alias in aliases:
            names[alias].add(image_id)

    def photo_of(result: Result) -> Id | None:
        if (given := str(result.image_id).strip()) in ids:
            return ids[given]
        name = PureWindowsPath(result.file or given).name  # Takes either kind of slash.
        found = names.get(name) or names.get(str(photo_id(name))) or ()
        return next(iter(found)) if len(found) == 1 else None

    identified, files = [], dict[Id, str]()
    for result in results:
        if (photo := photo_of(result)) is None:
            problems.unknown_id.append(result.image_id)
            continue
        if result.file and files.setdefault(photo, result.file) != result.file:
            raise DataError(f"Both {files[photo]} and {result.file} pass for the photo {photo!r}.")
        identified.append((photo, result))
    return identified


def _by_photo(texts: Iterable[tuple[Id, str]]) -> dict[Id, list[str]]:
    grouped = defaultdict(list)
    for photo, text in texts:
        grouped[photo].append(text)
    return dict(grouped)
