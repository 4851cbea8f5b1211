"""Pictures, as content blocks for a model that can see."""

import base64
import io
import re
from typing import Any

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif")
MAX_SIDE = 1568  # providers scale a larger picture down themselves
MAX_PIXELS = 80_000_000
SCANNED = "[Page {} is a picture with no text layer. To see it, give read_file that page; or run OCR on it]"
_SCANNED = re.compile(r"^\[Page (\d+) is a picture with no text layer\. ", re.M)
_LARGEST_PNG = 400_000


def scanned_pages(text: str) -> list[int]:
    return [int(number) for number in _SCANNED.findall(text)]


def open_picture(data: bytes, page: int) -> tuple[Any, str]:
    """The picture the right way up, and a few words on it."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        picture = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
    except UnidentifiedImageError:
        raise ValueError("its binary data is of no known kind") from None
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
    frames = getattr(picture, "n_frames", 1)  # only some formats have it
    picture.seek(page - 1)
    about = f"{picture.width}x{picture.height}" + f", page {page} of {frames}" * (frames > 1)
    picture.draft("RGB", (MAX_SIDE, MAX_SIDE))
    return ImageOps.exif_transpose(picture), about


def picture_block(picture: Any) -> dict[str, str]:
    """Saved anew, which also leaves out a photo's place and other metadata."""
    from PIL import Image

    picture = picture.convert("RGBA")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    on_white = Image.new("RGB", picture.size, "white")
    on_white.paste(picture, mask=picture)
    for kind in ("png", "jpeg"):
        saved = io.BytesIO()
        on_white.save(saved, kind, quality=85)
        if saved.tell() <= _LARGEST_PNG:
            break
    return {
        "type": "image",
        "base64": base64.b64encode(saved.getvalue()).decode(),
        "mime_type": f"image/{kind}",
    }
