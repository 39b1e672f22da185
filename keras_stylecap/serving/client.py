"""Captions from an export that TF Serving serves."""

import io
import logging
import secrets
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption, Region
from keras_stylecap.generation.search_settings import MAX_CAPTIONS
from keras_stylecap.serving import protocol
from keras_stylecap.serving.address import Address
from keras_stylecap.serving.connection import Connection, MissingSignatureError, Row
from keras_stylecap.text.phrases import Avoid, Include, checked_text, parse_items
from keras_stylecap.text.shape import Shape
from keras_stylecap.text.styles import NEUTRAL, style_name
from keras_stylecap.vision.photo_lists import is_several
from keras_stylecap.vision.photos import Photo, is_file, photo_bytes, photo_name, read_photo

logger = logging.getLogger(__name__)

_LOSSLESS_PIXELS = 2_000_000  # Larger photos go as JPEG, whose loss the resize hides.
_JPEG_SIDE = 65_500

Answer = list[Row] | PhotoError


class Client:
    """Calls a model that `stylecap export` wrote, on TF Serving.

    Args:
        url: `http://host:8501` for REST or `grpc://host:8500` for gRPC; `https` and `grpcs` too.
        model: The name under which the server has it.
        timeout: How many seconds to wait for each answer.
        retries: How often a request is sent again, after longer and longer waits, to a busy server.

    Example:
        >>> Client("http://localhost:8501").generate("dog.jpg", style="positive")[0].text
    """

    def __init__(
        self, url: str, model: str = "senti_attend", *, timeout: float = 30, retries: int = 5
    ) -> None:
        self._connection = Connection(Address.parse(url, model, timeout), retries)
        self._has_styles = True  # Until the server says otherwise.

    def generate(
        self,
        photo: Photo | Iterable[Photo],
        style: str | Sequence[str] | None = None,
        *,
        n: int = 1,
        seed: int | None = None,
        include: Include | None = None,
        avoid: Avoid | None = None,
        subject: str | None = None,
        prefix: str | None = None,
        suffix: str | None = None,
        plain: bool = False,
    ) -> list[Any]:
        """As `Captioner.generate`: one photo's captions, or a list of them for each of several.

        A `seed`, or `n` above 1, gives the best `n` of the export's samples. `include` and `avoid`,
        or else `subject`, give one caption.

        Raises:
            UsageError: A style or a word is unknown, or the export cannot do what is asked.
            PhotoError: A photo is unreadable, or was found no caption. The rest of a list is
                captioned first, and is in the error's `results`.
            ServerError: The server is down, slow or without the model, or stayed busy.
        """
        signature, options = _signature_for(n, seed, include, avoid, subject)
        shape = Shape.of(prefix, suffix, plain=plain)
        given = [style] if isinstance(style, str) else style or [NEUTRAL]
        styles = list(dict.fromkeys(map(style_name, given)))

        def captions(photo: Photo, name: str, answer: Answer) -> list[Caption] | PhotoError:
            if isinstance(answer, PhotoError):
                return answer
            return _photo_error(photo, name, answer) or [
                shape(caption) for row in answer for caption in _captions(row, n)
            ]

        several, results = is_several(photo), []
        photos: Any = photo if several else [photo]
        named = ((x, f"photos[{i}]" if several else "the photo") for i, x in enumerate(photos))
        # A batch at a time, so that a long list is never in memory.
        while batch := list(islice(named, protocol.MAX_ROWS)):
            files = [_file_or_error(*item) for item in batch]
            readable = [file for file in files if isinstance(file, bytes)]
            answers = iter(self._answers(signature, readable, styles, options))
            for item, file in zip(batch, files, strict=True):
                results.append(captions(*item, next(answers) if isinstance(file, bytes) else file))
        if several:
            PhotoError.raise_if_among(results)
            return results
        if isinstance(results[0], PhotoError):
            raise results[0]
        return results[0]

    def detect(self, photo: Photo) -> list[Region]:
        """As `Detector.detect`, with the eight likeliest attributes of a region at most."""
        [found] = self._connection.answers(protocol.DETECT, [{"image_bytes": _to_send(photo)}])
        if error := _photo_error(photo, "the photo", [found]):
            raise error
        keys = ("boxes", "labels", "scores", "attributes", "attribute_scores")
        return [
            Region(tuple(box), label, score, {a: p for a, p in zip(names, odds, strict=True) if a})
            for box, label, score, names, odds in zip(*(found[k] for k in keys), strict=True)
            if label
        ]

    def _answers(
        self, signature: str, files: list[bytes], styles: list[str], options: Row
    ) -> list[list[Row]]:
        """For each file, the outputs of each style, with its name as `style`."""
        is_plain_list = len(styles) > 1 and all(x and "," not in x for x in styles)
        if signature == protocol.DEFAULT and is_plain_list and self._has_styles:
            rows = [{"image_bytes": file, "styles": ",".join(styles)} for file in files]
            try:
                return [*map(_by_style, self._connection.answers(protocol.STYLES, rows))]
            except MissingSignatureError:
                self._has_styles = False
        rows = [{"image_bytes": file, "style": x, **options} for file in files for x in styles]
        try:
            found = iter(self._connection.answers(signature, rows))
        except MissingSignatureError as error:
            if signature != protocol.SUBJECT:
                raise
            raise UsageError(
                "The server's export takes no subject. Run `stylecap export` again, with this "
                "release and a model that has concepts, such as the shipped ones."
            ) from error
        return [[{**next(found), "style": style} for style in styles] for _ in files]


def _by_style(row: Row) -> list[Row]:
    if row["error"]:
        return [row]
    return [
        {key: x[place] for key, x in row.items() if key != "error"} | {"style": style, "error": ""}
        for place, style in enumerate(row["styles"])
        if style
    ]


def _photo_error(photo: Photo, name: str, rows: list[Row]) -> PhotoError | None:
    """Raises an error that is not the photo's fault, since every photo would have it."""
    error = next(filter(None, (row["error"] for row in rows)), None)
    if error and not error.startswith((protocol.UNREADABLE, protocol.NO_CAPTION)):
        raise UsageError(error)
    return PhotoError(f"{photo_name(photo, name)}: {error}") if error else None


def _captions(row: Row, n: int) -> list[Caption]:
    style, is_sampled = row["style"], isinstance(row["captions"], list)
    outputs = row if is_sampled else {key: [x] for key, x in row.items()}
    texts = outputs["captions"]
    if n > len(texts):
        raise UsageError(
            f"This export gives {len(texts)} captions of a photo. Export it with -n {n}."
        )
    found = [_caption(outputs, index, style) for index in range(n) if texts[index]]
    if len(found) < n:
        logger.warning("Found only %d of %d different %s captions.", len(found), n, style)
    return found


def _caption(outputs: Row, index: int, style: str) -> Caption:
    text, score = outputs["captions"][index], outputs["scores"][index]
    if "sentences" not in outputs:  # An export of release 0.1.
        return Caption(text, style, score, f"{text[0].upper()}{text[1:]}.")
    sentence, confidence, finished, retrieved = (
        outputs[key][index] for key in ("sentences", "confidence", "finished", "retrieved")
    )
    return Caption(
        text, style, score, sentence, confidence if confidence >= 0 else None, finished, retrieved
    )


def _signature_for(
    n: int, seed: int | None, include: Include | None, avoid: Avoid | None, subject: str | None
) -> tuple[str, dict[str, Any]]:
    if type(n) is not int or not 1 <= n <= MAX_CAPTIONS:
        raise UsageError(f"n is {n!r}. It must be a whole number from 1 to {MAX_CAPTIONS}.")
    if seed is not None and (type(seed) is not int or not 0 <= seed < 2**63):
        raise UsageError(f"seed is {seed!r}. A server takes a whole number from 0 to 2**63 - 1.")
    words = {"include": _as_text(include, "include"), "avoid": _as_text(avoid, "avoid")}
    samples = n > 1 or seed is not None
    if name := "" if subject is None else checked_text(subject, "subject"):
        if samples or any(words.values()):
            raise UsageError("With subject, a server gives one caption, and takes no other option.")
        return protocol.SUBJECT, {"subject": name}
    if any(words.values()):
        if samples:
            raise UsageError("With include or avoid, a server gives one caption and takes no seed.")
        return protocol.CONSTRAINED, words
    if samples:
        return protocol.SAMPLE, {"seed": secrets.randbits(63) if seed is None else seed}
    return protocol.DEFAULT, {}


def _as_text(items: Include | None, option: str) -> str:
    return ",".join(parse_items(items, option).values())


def _file_or_error(photo: Photo, name: str) -> bytes | PhotoError:
    try:
        return _to_send(photo, name)
    except PhotoError as error:
        return error.with_traceback(None)


def _to_send(photo: Photo, name: str = "the photo") -> bytes:
    """A plain sRGB JPEG as it is, and anything else as the pixels that `Captioner` would see."""
    content = photo_bytes(photo, name) if is_file(photo) else b""
    image, _, as_stored, _ = read_photo(
        content if is_file(photo) else photo, photo_name(photo, name)
    )
    # Pillow can do without the end marker after the last scan, and the server cannot.
    has_end = content.rfind(b"\xff\xd9") > content.rfind(b"\xff\xda")
    if as_stored and content.startswith(b"\xff\xd8") and has_end:
        return content
    file = io.BytesIO()
    if image.width * image.height > _LOSSLESS_PIXELS and max(image.size) <= _JPEG_SIDE:
        image.save(file, "JPEG", quality=95, subsampling=0)
    else:
        image.save(file, "PNG", compress_level=1)
    return file.getvalue()
