"""Captions from an export that TF Serving serves."""

import io
import logging
import os
import secrets
from collections.abc import Sequence
from typing import Any

from keras_stylecap.core.errors import PhotoError, UsageError
from keras_stylecap.core.results import Caption, Region
from keras_stylecap.generation.search_settings import MAX_CAPTIONS
from keras_stylecap.serving import protocol
from keras_stylecap.serving.address import Address
from keras_stylecap.serving.rest_transport import RestTransport
from keras_stylecap.text.phrases import Avoid, Include, checked_text, parse_items
from keras_stylecap.text.shape import Shape
from keras_stylecap.text.styles import NEUTRAL, style_name
from keras_stylecap.vision.photos import Photo, is_file, photo_bytes, photo_name, read_photo

logger = logging.getLogger(__name__)

_LOSSLESS_PIXELS = 2_000_000  # Larger photos go as JPEG, whose loss the resize hides.
_JPEG_SIDE = 65_500


class Client:
    """Calls a model that `stylecap export` wrote, on TF Serving.

    Args:
        url: `http://host:8501` for REST or `grpc://host:8500` for gRPC; `https` and `grpcs` too.
        model: The name under which the server has it.
        timeout: How many seconds to wait for each answer.

    Example:
        >>> Client("http://localhost:8501").generate("dog.jpg", style="positive")[0].text
    """

    def __init__(self, url: str, model: str = "senti_attend", *, timeout: float = 30) -> None:
        self._address = Address.parse(url, model, timeout)
        self._predict = RestTransport(self._address).predict
        if self._address.scheme.startswith("grpc"):
            from keras_stylecap.serving.grpc_transport import GrpcTransport  # Loads TensorFlow.

            self._predict = GrpcTransport(self._address).predict

    def generate(
        self,
        photo: Photo,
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
    ) -> list[Caption]:
        """One photo's captions, style by style, best first. The arguments are `Captioner`'s.

        A `seed`, or `n` above 1, gives the best `n` of the export's samples. `include` and `avoid`,
        or else `subject`, give one caption.

        Raises:
            UsageError: A style or a word is unknown, or the export cannot do what is asked.
            PhotoError: The photo is unreadable, or was found no caption.
            ServerError: The server is down, slow or without the model.
        """
        signature, options = _signature_for(n, seed, include, avoid, subject)
        shape = Shape.of(prefix, suffix, plain=plain)
        given = [style] if isinstance(style, str) else style or [NEUTRAL]
        styles = list(dict.fromkeys(map(style_name, given)))
        rows = {name: [value] * len(styles) for name, value in options.items()}
        found = self._call(signature, photo, len(styles), style=styles, **rows)
        captions = []
        for row, name in enumerate(styles):
            outputs = {
                key: x[row] if signature == protocol.SAMPLE else [x[row]]
                for key, x in found.items()
            }
            texts = outputs["captions"]
            if n > len(texts):
                raise UsageError(
                    f"This export gives {len(texts)} captions of a photo. Export it with -n {n}."
                )
            own = [_caption(outputs, index, name) for index in range(n) if texts[index]]
            if len(own) < n:
                logger.warning("Found only %d of %d different %s captions.", len(own), n, name)
            captions += own
        return [shape(caption) for caption in captions]

    def detect(self, photo: Photo) -> list[Region]:
        """As `Detector.detect`, with the eight likeliest attributes of a region at most."""
        found = self._call(protocol.DETECT, photo, 1)
        keys = ("boxes", "labels", "scores", "attributes", "attribute_scores")
        return [
            Region(tuple(box), label, score, {a: p for a, p in zip(names, odds, strict=True) if a})
            for box, label, score, names, odds in zip(*(found[k][0] for k in keys), strict=True)
            if label
        ]

    def _call(self, signature: str, photo: Photo, rows: int, **inputs: Any) -> dict[str, Any]:
        found = self._predict(signature, {"image_bytes": [_to_send(photo)] * rows, **inputs})
        if not {"error", "scores"} <= set(found):
            raise self._address.refused("it is not a model that `stylecap export` wrote.")
        for error in filter(None, found["error"]):
            if not error.startswith((protocol.UNREADABLE, protocol.NO_CAPTION)):
                raise UsageError(error)
            raise PhotoError(f"{photo}: {error}" if isinstance(photo, str | os.PathLike) else error)
        return found


def _caption(outputs: dict[str, Any], index: int, style: str) -> Caption:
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


def _to_send(photo: Photo) -> bytes:
    """A plain sRGB JPEG as it is, and anything else as the pixels that `Captioner` would see."""
    content = photo_bytes(photo) if is_file(photo) else b""
    image, _, as_stored = read_photo(content if is_file(photo) else photo, photo_name(photo))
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
