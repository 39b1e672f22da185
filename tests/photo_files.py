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


def turned(image, orientation, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "camera", orientation
    return saved(image, "JPEG", exif=exif)


def readable(image):
    """Files that an export must read exactly as `load_photo` does."""
    clear = image.copy()
    clear.putalpha(Image.linear_gradient("L").resize(image.size))
    grey, palette, flipped = image.convert("L"), image.quantize(32), image.rotate(180)
    return {
        "JPEG": saved(image, "JPEG"),
        "progressive JPEG": saved(image, "JPEG", progressive=True, subsampling=0),
        "grey JPEG": saved(grey, "JPEG"),
        **{f"orientation {x}": turned(image, x, "<>"[x % 2]) for x in range(10)},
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
