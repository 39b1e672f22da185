"""Finds the references' photo that an id or a file's name stands for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath

from keras_stylecap.data.record import Record, photo_id

Id = int | str


class PhotoIndex:
    def __init__(self, records: Iterable[Record]) -> None:
        self.photos = {record.image_id: record.photo for record in records}
        self._ids = {str(image_id): image_id for image_id in self.photos}
        self._paths = {image_id: _path(str(photo)) for image_id, photo in self.photos.items()}
        self._names: dict[str, set[Id]] = defaultdict(set)
        for image_id, path in self._paths.items():
            aliases = {path.name, str(photo_id(path.name))}
            # Among numbered photos, "5" is an id, and not the file 5.jpg.
            aliases |= set() if isinstance(image_id, int) and path.stem.isdigit() else {path.stem}
            for alias in aliases:
                self._names[alias].add(image_id)

    def by_id(self, given: Id) -> Id | None:
        return self._ids.get(str(given).strip())

    def by_file(self, file: str) -> Id | None:
        """Folders count only where several photos have the name."""
        path = _path(file.strip())
        found = self._names.get(path.name) or self._names.get(str(photo_id(path.name))) or set()
        if len(found) > 1:
            ends = [
                x for x in found if path.parts[-len(self._paths[x].parts) :] == self._paths[x].parts
            ]
            found = set(sorted(ends, key=lambda x: len(self._paths[x].parts))[-1:])
        return next(iter(found), None)


def _path(file: str) -> PureWindowsPath:
    """With either kind of slash, and accents in one form."""
    return PureWindowsPath(unicodedata.normalize("NFC", file))
