"""Files of `name<TAB>style<TAB>line`, as the stored lines of a preset."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.generation.stored_lines import StoredLines
from keras_stylecap.text.concepts import load_concepts
from keras_stylecap.text.sentences import MARKS, word_forms
from keras_stylecap.text.styles import style_name
from keras_stylecap.text.tokens import detokenize, tokenize


class Line(NamedTuple):
    concept: str
    style: str
    text: str
    for_children: bool = False


def read_lines(given: Path | None, edits: Path | None) -> list[Line]:
    """The lines of known concepts.

    Args:
        edits: A folder with `added.tsv`, `children.tsv`, and `left_out.tsv`, whose third cell is
            the number, from 1, of a `given` line among those of its name and style.
    """
    lines, seen = [], Counter[tuple[str, str]]()
    left_out = set(_rows(edits / "left_out.tsv")) if edits else set()
    for name, style, text in _rows(given) if given else ():
        seen[name, style] += 1
        if (name, style, str(seen[name, style])) not in left_out:
            lines.append(Line(name, style, text))
    if edits:
        lines += [Line(*row) for row in _rows(edits / "added.tsv")]
        lines += [Line(*row, for_children=True) for row in _rows(edits / "children.tsv")]
    names = {concept.name.lower(): concept.name for concept in load_concepts()}
    return [x._replace(concept=names[x.concept]) for x in lines if x.concept in names]


def stored_lines(lines: Collection[Line]) -> StoredLines:
    """Leaves out a line that its words and their forms cannot spell, such as one with quotes."""
    lines = [line for line in lines if _can_be_spelled(line.text)]
    if not lines:
        raise DataError("No line is of a known concept. Write `name<TAB>style<TAB>line`.")
    rows = [tokenize(line.text) for line in lines]
    words = ["", *sorted({word for row in rows for word in row})]
    ids = {word: index for index, word in enumerate(words)}
    tokens = np.zeros((len(rows), max(map(len, rows))), "int32")
    forms = np.zeros_like(tokens, "int8")
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        tokens[index, : len(row)] = [ids[word] for word in row]
        forms[index, : len(row)] = word_forms(line.text)
    concepts, concept = np.unique([line.concept for line in lines], return_inverse=True)
    styles, style = np.unique([line.style for line in lines], return_inverse=True)
    return StoredLines(
        words,
        concepts.tolist(),
        styles.tolist(),
        tokens.astype(np.min_scalar_type(len(words))),
        forms,
        concept.astype("int32"),
        style.astype("int32"),
        np.array([line.for_children for line in lines]),
    )


def _can_be_spelled(text: str) -> bool:
    unmarked = text.translate(dict.fromkeys(map(ord, "".join(MARKS)))).lower()
    return unmarked == detokenize(tokenize(text)) and len(word_forms(text)) == len(tokenize(text))


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    for number, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        if len(cells := [cell.strip() for cell in line.split("\t")]) != 3:
            raise DataError(
                f"Line {number} of {path} is not a name, a style and a line, with tabs."
            )
        yield cells[0].lower(), style_name(cells[1]), cells[2]
