"""One photo as the many files that people have of it."""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned(image, orientation, endian="<", kind="JPEG"):
    exif = Image.Exif()
    exif.endian = endian
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "camera", orientation
    return saved(image, kind, exif=exif)


def tiff(entries, endian="<", data=b""):
    """A TIFF header, `data` from byte 8, and a directory of (tag, type, count, value)."""
    head = (b"II*\0" if endian == "<" else b"MM\0*") + struct.pack(f"{endian}I", 8 + len(data))
    rows = [
        struct.pack(f"{endian}HHI{'H2x' if (kind, count) == (3, 1) else 'I'}", tag, kind, count, x)
        for tag, kind, count, x in sorted(entries)
    ]
    return head + data + struct.pack(f"{endian}H", len(rows)) + b"".join(rows) + bytes(4)


def with_chunk(png, kind, body, *, last=False, damaged=False):
    """`png` with one more chunk, before its pixels or after them."""
    checksum = zlib.crc32(kind + body) ^ damaged
    place = -12 if last else 33
    return png[:place] + len(body).to_bytes(4) + kind + body + checksum.to_bytes(4) + png[place:]


# The primaries in XYZ under D50, one to a row, from their published profiles.
SRGB = [[0.43607, 0.22249, 0.01392], [0.38515, 0.71687, 0.09708], [0.14307, 0.06061, 0.71410]]
ADOBE = [[0.60974, 0.31111, 0.01947], [0.20528, 0.62567, 0.06087], [0.14919, 0.06322, 0.74457]]


def from_srgb(values):
    """Linear light, from values in 0..1."""
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def icc_profile(primaries, curve, padding=0):
    """A version 2 profile, of greys if it has no `primaries`."""

    def xyz(values):
        return b"XYZ " + bytes(4) + np.round(np.array(values) * 65536).astype(">i4").tobytes()

    table = np.round(curve(np.linspace(0, 1, 1024)) * 65535).astype(">u2")
    tone, white = (
        b"curv" + bytes(4) + (1024).to_bytes(4) + table.tobytes(),
        xyz([0.9642, 1, 0.8249]),
    )
    tags = {b"wtpt": white} | ({} if primaries else {b"kTRC": tone})
    for letter, primary in zip((b"r", b"g", b"b"), primaries, strict=False):
        tags |= {letter + b"XYZ": xyz(primary), letter + b"TRC": tone}
    index, body, start = len(tags).to_bytes(4), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        index += name + struct.pack(">2I", start + len(body), len(content))
        body += content
    size, space = start + len(body) + padding, b"RGB " if primaries else b"GRAY"
    header = struct.pack(
        ">I4xI12s12x4s28x12s48x", size, 2 << 24, b"mntr" + space + b"XYZ ", b"acsp", white[8:]
    )
    return header + index + body + bytes(padding)


def in_adobe_rgb(image, padding=0):
    """The same colours as other numbers, and the profile that says so."""
    linear = from_srgb(np.asarray(image) / 255) @ np.array(SRGB) @ np.linalg.inv(ADOBE)
    values = np.round(255 * linear.clip(0, 1) ** (1 / 2.2)).astype("uint8")
    return Image.fromarray(values), icc_profile(ADOBE, lambda x: x**2.2, padding)


def logo(colour):
    """A square of `colour` on a clear ground."""
    image = Image.new("RGBA", (24, 16))
    image.paste(colour, (8, 4, 16, 12))
    return image


def readable(image):
    """Files that an export must read exactly as `load_photo` does."""
    clear = image.copy()
    clear.putalpha(Image.linear_gradient("L").resize(image.size))
    grey, palette, flipped = image.convert("L"), image.quantize(32), image.rotate(180)
    sideways = tiff([(ExifTags.Base.Orientation, 4, 1, 6)], ">")
    return {
        "JPEG": saved(image, "JPEG"),
        "progressive JPEG": saved(image, "JPEG", progressive=True, subsampling=0),
        "grey JPEG": saved(grey, "JPEG"),
        **{f"orientation {x}": turned(image, x, "<>"[x % 2]) for x in range(10)},
        **{
            f"{kind} of orientation {x}": turned(clear, x, "<>"[x % 2], kind)
            for kind in ("PNG", "WEBP")
            for x in range(10)
        },
        "PNG with EXIF last": with_chunk(saved(image, "PNG"), b"eXIf", sideways, last=True),
        "PNG that mentions EXIF": with_chunk(turned(image, 6, kind="PNG"), b"tEXt", b"a\0eXIf"),
        "orientation in 32 bits": saved(image, "JPEG", exif=b"Exif\0\0" + sideways),
        "WebP with JPEG's prefix": saved(image, "WEBP", exif=b"Exif\0\0" * 2 + sideways),
        "WebP with damaged EXIF": saved(image, "WEBP", exif=sideways[:9]),
        **{
            f"{kind} logo in {colour}": saved(logo(colour), kind)
            for kind in ("PNG", "WEBP", "GIF")
            for colour in ("#fff", "#c8c8c8", "#c7ffff", "#ffffff90", "#000")
        },
        "PNG": saved(image, "PNG"),
        "grey PNG": saved(grey, "PNG"),
        "1-bit PNG": saved(image.convert("1"), "PNG"),
        "16-bit PNG": saved(Image.fromarray(np.asarray(grey, "uint16") * 257), "PNG"),
        "RGBA PNG": saved(clear, "PNG"),
        "grey and alpha PNG": saved(clear.convert("LA"), "PNG"),
        "palette PNG": saved(palette, "PNG"),
        "4-bit palette PNG": saved(image.quantize(16), "PNG"),
        "transparent 4-bit PNG": saved(image.quantize(16), "PNG", transparency=3),
        "PNG with a clear colour": saved(image, "PNG", transparency=image.getpixel((0, 0))),
        "transparent palette PNG": saved(palette, "PNG", transparency=3),
        "GIF": saved(palette, "GIF"),
        "transparent GIF": saved(palette, "GIF", transparency=3),
        "animated GIF": saved(image, "GIF", save_all=True, append_images=[flipped], loop=0),
        "WebP": saved(image, "WEBP"),
        "lossless WebP": saved(image, "WEBP", lossless=True),
        "transparent WebP": saved(clear, "WEBP"),
        "1 x 1": saved(image.resize((1, 1)), "PNG"),
        "panorama": saved(image.resize((9000, 30)), "JPEG"),
    }


def unreadable(image):
    """Each file, and what its error says."""
    jpeg, png, gif, webp = (saved(image, kind) for kind in ("JPEG", "PNG", "GIF", "WEBP"))
    huge, frame = 20_000, jpeg.index(b"\xff\xc0") + 5
    header = b"IHDR" + struct.pack(">2I", huge, huge) + png[24:29]
    first_frame = gif.index(b",\0\0\0\0") + 5
    animated = saved(image, "WEBP", save_all=True, append_images=[image.rotate(180)])
    return {
        "empty": (b"", "not a JPEG"),
        "text": (b"no photo", "not a JPEG"),
        "TIFF": (saved(image, "TIFF"), "not a JPEG"),
        "animated WebP": (animated, "not a JPEG"),
        **{
            f"{name} cut at {place}": (file[:place], "cut off")
            for name, file in {"JPEG": jpeg, "PNG": png, "GIF": gif, "WebP": webp}.items()
            for place in (14, len(file) // 2)
        },
        "huge JPEG": (jpeg[:frame] + struct.pack(">2H", huge, huge) + jpeg[frame + 4 :], "pixels"),
        "huge PNG": (png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:], "pixels"),
        "huge GIF": (gif[:6] + struct.pack("<2H", huge, huge) + gif[10:], "pixels"),
        "huge GIF frame": (
            gif[:first_frame] + struct.pack("<2H", huge, huge) + gif[first_frame + 4 :],
            "pixels",
        ),
        "huge WebP": (webp[:26] + struct.pack("<2H", 16_000, 16_000) + webp[30:], "pixels"),
    }
