"""A file of captions that a run adds to, so that a stopped one resumes."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Self

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import read_text, write_whole
from keras_stylecap.data.formats.output_format import OutputFormat, Row
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask
from keras_stylecap.data.sidecars import SidecarLine
from keras_stylecap.text.styles import NEUTRAL, style_name

logger = logging.getLogger(__name__)

_WORK_PER_SAVE = 20  # So saving takes a twentieth of a run at most, however large the file.


class OutputFile:
    """The file is always written whole, so it is valid whenever the run ends.

    Earlier captions stay as they are, with any corrections. Earlier failures are tried again.

    Args:
        tasks: All of the run, in the order that their rows will have.
        styles: Of the tasks that name none.
        overwrite: Drop the earlier rows. A file that we did not write is refused all the same.

    Example:
        >>> with OutputFile(path, choose_format("csv", tasks, path), tasks) as file:
        ...     for task in file.left:
        ...         file.add(attempt(task, work))
    """

    def __init__(
        self,
        path: Path,
        format: OutputFormat,
        tasks: Sequence[PhotoTask],
        styles: Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> None:
        self._path, self._format = path, format
        self._stamp = self._stamp_now()
        rows = [row for row in self._read() if format.captions_in(row) and not overwrite]
        self._earlier: dict[Hashable, list[tuple[str | None, str]]] = defaultdict(list)
        for row in rows:
            self._earlier[format.key(row)] += format.captions_in(row)
        self._rank = {task: rank for rank, task in enumerate(tasks)}
        self.left: list[PhotoTask] = []
        ranks: dict[Hashable, int] = {}
        for task, rank in self._rank.items():
            key = self._key(task)
            wanted = [style_name(x) for x in task.options.get("style") or styles or [NEUTRAL]]
            for style in (*wanted, None):
                ranks.setdefault((key, style), rank)
            if task.error or not all(self._has(key, style) for style in wanted):
                self.left.append(task)
        self._rows: list[tuple[int, Row]] = []
        for row in rows:
            key, (style, _) = format.key(row), format.captions_in(row)[0]
            self._rows.append((ranks.get((key, style), ranks.get((key, None), -1)), row))
        self._differing: list[str] = []
        self._is_saved, self._next_save = True, 0.0
        if rows:
            others = sum(rank < 0 for rank, _ in self._rows)
            logger.warning(
                "Rows kept in %r: %s%s. --overwrite starts it again.",
                str(path),
                f"{len(rows):,}",
                f", {others:,} of them of other photos or of rows that have changed" * bool(others),
            )

    def add(self, result: PhotoResult) -> None:
        key = self._key(result.task)
        new = [caption for caption in result.found if not self._has(key, caption.style)]
        if result.found and not new:
            given = [
                x for row in self._format.rows(result) for _, x in self._format.captions_in(row)
            ]
            if not set(given) <= {text for _, text in self._earlier[key]}:
                self._differing.append(result.task.file)
            return
        rows = self._format.rows(result._replace(found=new))
        self._rows += [(self._rank[result.task], row) for row in rows]
        self._is_saved = False
        if time.monotonic() >= self._next_save:
            self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_saved:
            self._save()
        if self._differing:
            logger.warning(
                "Photos whose sidecar differs from their row in %r: %d, such as %r. Both stay. "
                "Delete that file to have it written from the sidecars.",
                str(self._path),
                len(self._differing),
                self._differing[0],
            )

    def _key(self, task: PhotoTask) -> Hashable:
        [row] = self._format.rows(PhotoResult(task, [SidecarLine("any")]))
        return self._format.key(row)

    def _has(self, key: Hashable, style: str | None) -> bool:
        """A caption of no known style stands for any."""
        return any(None in (own, style) or own == style for own, _ in self._earlier.get(key, ()))

    def _read(self) -> list[Row]:
        if not os.path.lexists(self._path):
            return []
        try:
            if not os.path.isfile(self._path):
                raise ValueError("it is not a file")
            text = read_text(self._path)
            return self._format.loads(text) if text.strip() else []
        except ValueError as error:
            raise UsageError(
                f"{self._path} is left alone, since it is not the {self._format.name} that "
                f"`stylecap caption` writes: {str(error).rstrip('.')}. Choose another name."
            ) from error

    def _save(self) -> None:
        start = time.monotonic()
        rows = [row for _, row in sorted(self._rows, key=lambda ranked: ranked[0])]
        content = self._format.dumps(rows).encode()
        if self._stamp_now() != self._stamp:
            raise DataError(f"Something else changed {self._path}. Run this again to add to it.")
        target = self._path.resolve()  # A link stays a link.
        try:
            write_whole(target, content)
        except OSError as error:
            raise DataError(f"Cannot write {self._path}: {error.strerror}.") from error
        finally:  # Ctrl-C may come just after the file is in place.
            self._stamp = self._stamp_now()
        self._is_saved = True
        self._next_save = start + _WORK_PER_SAVE * (time.monotonic() - start)

    def _stamp_now(self) -> tuple[int, int] | None:
        if not os.path.exists(self._path):
            return None
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size
