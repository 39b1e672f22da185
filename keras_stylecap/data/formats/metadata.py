"""`--format metadata`: the `metadata.jsonl` of a Hugging Face image folder."""

import os
import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.formats.json_lines import JsonLines
from keras_stylecap.data.formats.output_format import Row, relative_path
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask


class Metadata(JsonLines):
    """No value is null, since `datasets` takes each column's type from the first rows."""

    name = "metadata"
    own_keys = ("file_name", "text", "captions")
    streams = False  # A photo has one row, however often it is named.
    marks_unfinished = False

    def rows(self, result: PhotoResult) -> list[Row]:
        if not result.found:
            return []
        captions = [{"sentence": x.sentence, "style": x.style or ""} for x in result.found]
        own = {"file_name": self.path_of(result.task), "text": result.found[0].sentence}
        return [own | self.cells_of(result.task) | {"captions": captions}]

    def key(self, row: Row) -> Hashable:
        return self.photo_in(row)

    def admitted(self, task: PhotoTask) -> PhotoTask:
        if task.error:
            return task
        path = self.path_of(task)
        if path.startswith("../") and os.path.isfile(task.file):
            raise UsageError(
                f"`datasets` reads only photos in or below the folder of metadata.jsonl, and "
                f"{task.file} is outside {self.folder}."
            )
        if re.search(r"[\\\ud800-\udfff]", path):  # One such name would spoil the whole file.
            advice = "Give it a name in UTF-8, with no backslash."
            return replace(task, error=f"An image folder cannot hold {task.file}. {advice}")
        return task

    def path_of(self, task: PhotoTask) -> str:
        return task.file and relative_path(task.file, self.folder or Path())

    def _is_taken(self, name: str) -> bool:
        # `datasets` would open such a column as more photos.
        return super()._is_taken(name) or name.endswith(("_file_name", "_file_names"))
