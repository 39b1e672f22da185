"""What the page of `stylecap demo` shows, and what it keeps for each visitor."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from PIL import Image

from keras_stylecap.api.captioner import Captioner
from keras_stylecap.core.errors import StylecapError, UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.data.formats.choice import choose_format
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask
from keras_stylecap.vision.photos import named_file

MOST_PHOTOS = 200
_POOLS = (8, 24, 64)  # How many are asked for, to find new ones. Each size compiles once.


@dataclass
class Upload:
    file: str
    captions: list[Caption] = field(default_factory=list)  # Those on the screen.
    seen: set[tuple[str, str]] = field(default_factory=set)  # Each style and text ever shown.
    problem: str = ""

    @property
    def name(self) -> str:
        return Path(self.file).name

    def photo(self) -> IO[bytes]:
        return named_file(Path(self.file).read_bytes(), self.name)


@dataclass
class Visit:
    """Work that began under another `turn` is out of date, and stops."""

    uploads: list[Upload] = field(default_factory=list)
    turn: int = 0

    def start(self, files: Sequence[str] | None) -> None:
        self.uploads, self.turn = [Upload(file) for file in files or ()], self.turn + 1

    def results(self) -> list[PhotoResult]:
        done = (x for x in self.uploads if x.captions or x.problem)
        return [PhotoResult(PhotoTask(x.name), x.captions, x.problem or None) for x in done]

    def as_csv(self) -> str:
        """A file beside the first upload, which is deleted with the uploads."""
        results = self.results()
        sheet = choose_format("csv", [result.task for result in results])
        path = Path(tempfile.mkdtemp(dir=Path(self.uploads[0].file).parent), "captions.csv")
        path.write_bytes(sheet.dumps([row for x in results for row in sheet.rows(x)]).encode())
        return str(path)


class Answers:
    def __init__(self, captioner: Captioner) -> None:
        self.captioner = captioner

    def captions(self, visit: Visit, n: int, options: dict[str, Any]) -> Iterator[None]:
        """Captions the uploads afresh, and yields after each while they are still the same."""
        turn = visit.turn
        if not 0 < len(visit.uploads) <= MOST_PHOTOS:
            raise UsageError(f"Upload from 1 to {MOST_PHOTOS} photos.")
        for upload in visit.uploads:
            self._show(upload, self._written(upload, n=n, seed=0, **options))
            if visit.turn != turn:
                return
            yield

    def more(self, upload: Upload, n: int, options: dict[str, Any]) -> None:
        """Replaces the captions with some that were never shown."""
        styles = self.captioner.styles
        most_seen = max(sum(own == style for own, _ in upload.seen) for style in styles)
        pool = next((size for size in _POOLS if size >= most_seen + n), _POOLS[-1])
        # Words that must be said rule out sampling, and then the beam's next best come.
        method = None if options["include"] or options["subject"] else "sample"
        found = self._written(upload, n=pool, seed=most_seen, method=method, **options)
        new = [x for x in found if (x.style, x.text) not in upload.seen]
        by_style = {style: [x for x in new if x.style == style][:n] for style in styles}
        if (spent := [style for style, own in by_style.items() if not own]) and not upload.problem:
            upload.problem = f"No new caption was found in: {', '.join(spent)}."
        self._show(upload, [caption for own in by_style.values() for caption in own])

    def explained(self, upload: Upload, style: str, strength: float | None) -> Image.Image:
        """Of the first caption of `style` on the screen."""
        text = next((x.text for x in upload.captions if x.style == style), None)
        if text is None:
            raise UsageError(f"There is no {style} caption to explain.")
        return self.captioner.explain(upload.photo(), style, text=text, strength=strength).picture()

    def _written(self, upload: Upload, **options: Any) -> list[Caption]:
        """If one style fails, the others still get their captions."""
        problems = dict[str, None]()

        def written(styles: Sequence[str]) -> list[Caption]:
            try:
                return self.captioner.generate(upload.photo(), styles, **options)
            except StylecapError as error:
                if len(styles) > 1:
                    return [caption for style in styles for caption in written([style])]
                problems[str(error)] = None
                return []

        found = written(self.captioner.styles)
        upload.problem = "\n".join(problems)
        return found

    def _show(self, upload: Upload, captions: list[Caption]) -> None:
        upload.captions = captions
        upload.seen |= {(caption.style, caption.text) for caption in captions}
