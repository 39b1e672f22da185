"""Takes out of a file the metadata that made Pillow refuse it, and ends a JPEG that has no end.

Pillow's own remedy, `LOAD_TRUNCATED_IMAGES`, holds for the whole process and lets cut-off photos
through. Only a file's list of segments is read here. Pillow decodes the pixels.
"""

import io
import random
import re
import zlib
from contextlib import suppress
from typing import IO, NamedTuple

from PIL.PngImagePlugin import PngStream

_MOST_PROFILE_BYTES = 2**25
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_PNG_ORIENTATION_TEXTS = (b"Raw profile type exif", b"XML:com.adobe.xmp")

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # Restart markers lie within a scan.
_FRAMES, _PROGRESSIVE = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}, (0xC2, 0xC6, 0xCA, 0xCE)
_SCAN, _FIRST_METADATA = 0xDA, 0xE0
_NEEDED_METADATA = re.compile(
    rb"JFIF.{3}|Adobe.{7}|ICC_PROFILE\0..|http://ns\.adobe\.com/xap/1\.0/\0", re.DOTALL
)
# What a scan that is cut off would go on to decode, even if it is cut at a restart marker.
_NOISE = b"".join(
    bytes(random.Random(index).choices(range(255), k=256)) + bytes([0xFF, 0xD0 + index % 8])
    for index in range(16)
)


class Repaired(NamedTuple):
    content: bytes
    info: dict[str, bytes]  # What was taken out and still matters, by Pillow's names.
    probe: bytes | None = None  # Decodes to other pixels than `content` if the photo is cut off.


def repair(stream: IO[bytes]) -> Repaired | None:
    """None for a format that has no such flaws."""
    stream.seek(0)
    head = stream.read(12)
    if head.startswith(_JPEG_START + b"\xff"):
        return _jpeg(head + stream.read())
    if head.startswith(_PNG_SIGNATURE):
        return _png(head + stream.read())
    if head[4:] in (b"ftypavif", b"ftypavis"):
        # An item of an unknown type is skipped. AVIF has its orientation outside the EXIF.
        return Repaired(re.sub(rb"(?s)(infe\x02.{7})Exif", rb"\1skip", head + stream.read()), {})
    return None


def _jpeg(content: bytes) -> Repaired:
    kept, info, place = [_JPEG_START], dict[str, bytes](), 2
    lacking: dict[int, set[int]] = {}  # Each component's coefficients that are not yet final.
    is_progressive = False
    while (marker := _MARKER.search(content, place)) and marker[0] != _JPEG_START:
        if marker[0] == _JPEG_END:
            return Repaired(b"".join([*kept, _JPEG_END]), info)
        kind, start = marker[0][1], marker.end()
        place = start + max(int.from_bytes(content[start : start + 2]), 2)
        if place > len(content):
            break
        body = content[start + 2 : place]
        if kind == _SCAN:
            following = _MARKER.search(content, place)
            place = following.start() if following else len(content)
        if kind < _FIRST_METADATA or _NEEDED_METADATA.match(body):
            kept.append(content[marker.start() : place])
        elif body.startswith(b"Exif\0\0"):
            info.setdefault("exif", body)
        if kind in _FRAMES:
            is_progressive = kind in _PROGRESSIVE
            lacking = {component: set(range(64)) for component in body[6:18:3]}
        elif kind == _SCAN and len(body) > 3:
            first, last, bits = body[-3:] if is_progressive else (0, 63, 0)
            if bits % 16 == 0:  # The scan brings the lowest bit.
                for component in lacking.keys() & body[1:-3:2]:
                    lacking[component] -= set(range(first, last + 1))
            if not any(lacking.values()):  # What follows may be a trailer, or another picture.
                whole = b"".join(kept)
                if content.startswith(_JPEG_END, place):
                    return Repaired(whole + _JPEG_END, info)
                whole = whole.rstrip(b"\xff")
                return Repaired(whole + _JPEG_END, info, whole + _NOISE + _JPEG_END)
    raise ValueError("the file is truncated")


def _png(content: bytes) -> Repaired:
    kept, info, place = [_PNG_SIGNATURE], dict[str, bytes](), len(_PNG_SIGNATURE)
    seen = set()
    while place < len(content):
        end = place + 12 + int.from_bytes(content[place : place + 4])
        kind, body = content[place + 4 : place + 8], content[place + 8 : end - 4]
        keyword, _, value = body.partition(b"\0")
        if kind in _PNG_PIXELS:
            kept.append(content[place:end])
        elif kind == b"eXIf":
            info.setdefault("exif", body)
        elif kind == b"iCCP" and kind not in seen:
            seen.add(kind)
            with suppress(zlib.error):
                info["icc_profile"] = zlib.decompressobj().decompress(
                    value[1:], _MOST_PROFILE_BYTES
                )
        elif keyword in _PNG_ORIENTATION_TEXTS and keyword not in seen:
            seen.add(keyword)
            with suppress(Exception), PngStream(io.BytesIO(body)) as text:
                text.call(kind, 0, len(body))
                info |= text.im_info  # type: ignore[arg-type]
        place = end
    return Repaired(b"".join(kept), info)
