"""Files of `name<TAB>style<TAB>line`, as the stored lines of a preset."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.generation.stored_lines import Line
from keras_stylecap.text.concepts import load_concepts
from keras_stylecap.text.styles import style_name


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


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    for number, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        if len(cells := [cell.strip() for cell in line.split("\t")]) != 3:
            raise DataError(
                f"Line {number} of {path} is not a name, a style and a line, with tabs."
            )
        yield cells[0].lower(), style_name(cells[1]), cells[2]
