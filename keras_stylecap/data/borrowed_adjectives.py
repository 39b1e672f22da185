"""Styled captions as plain as neutral ones: a photo's own adjective in its neutral captions."""

from collections.abc import Collection, Mapping, Sequence

from keras_stylecap.data.record import Record
from keras_stylecap.text.english import ARTICLES, article_for
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize

_OPENINGS = ARTICLES | {"two", "three", "four", "several"}


def with_borrowed_adjectives(
    records: Sequence[Record], markers: Mapping[str, Collection[str]]
) -> list[Record]:
    """From "A sturdy jacket waits." and "A jacket lies on a bed.": "A sturdy jacket lies on a bed."

    Args:
        markers: For each style to do it in, the adjectives that may be borrowed.
    """
    adjectives = {}
    for record in (record for record in records if record.style in markers):
        first, *_ = [word for word in tokenize(record.text) if word not in _OPENINGS] or [""]
        if first in markers[record.style]:
            adjectives[record.photo, record.style] = first
    made = []
    for record in (record for record in records if record.style == NEUTRAL):
        opening, _, rest = record.text.partition(" ")
        for style in markers if opening.lower() in _OPENINGS else ():
            if (word := adjectives.get((record.photo, style))) and word not in tokenize(rest):
                start = article_for(word) if opening.lower() in ("a", "an") else opening
                made.append(record._replace(text=f"{start} {word} {rest}", style=style))
    return made
