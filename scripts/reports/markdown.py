"""Markdown tables, and their marked places in a page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.files import read_text, write_whole


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{x:.1f}" if isinstance(x, float) else str(x) for x in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def rewrite(page: Path, name: str, content: str) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    block = f"{start}\n{content}\n{end}"
    text = re.sub(f"{start}.*?{end}", lambda _: block, read_text(page), flags=re.DOTALL)
    write_whole(page, text.encode())


def publish(
    tables: Mapping[str, Callable[[], str]],
    only: Sequence[str] | None,
    pages: Sequence[Path] | None,
    prefix: str,
) -> None:
    """Makes each table, prints it, and rewrites the place that `prefix` and its name mark."""
    if unknown := set(only or ()) - set(tables):
        raise UsageError(f"No table {', '.join(sorted(unknown))}. There are: {', '.join(tables)}.")
    for name in only or tables:
        content = tables[name]()
        print(content, end="\n\n", flush=True)
        for page in pages or ():
            rewrite(page, prefix + name, content)
