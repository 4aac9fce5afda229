"""Tells a logo or an icon in a mail's HTML from a picture that was sent as a document."""

import io
import re
from urllib.parse import unquote

from mailchute_worker.reading.contents import Attachment, Contents

SHORTEST_SIDE = 500
_SMALL_FILE = 50_000  # stands in for the sides of an image that has none to read, such as an SVG
_REFERENCE = re.compile(rb":(?<=[cC][iI][dD]:)([^\s\"'<>)]+)")
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")


def mark_referenced(contents: Contents) -> None:
    """An image that the HTML shows is inline, whatever its disposition says."""
    unsure = [each for each in contents.attachments if each.content_id and not each.inline]
    if unsure:
        found = {each[1] for page in contents.html for each in _REFERENCE.finditer(page.content, 0, 1 << 22)}
        shown = {unquote(reference).lower() for reference in found}
        for attachment in unsure:
            attachment.inline = unquote(attachment.content_id).lower() in shown


def is_decoration(attachment: Attachment, content_type: str) -> bool:
    if not (content_type.startswith("image/") and attachment.content_id and attachment.inline and attachment.content):
        return False
    sides = _sides(attachment.content, content_type)
    return min(sides) < SHORTEST_SIDE if sides else len(attachment.content) < _SMALL_FILE


def _sides(content: bytes, content_type: str) -> tuple[int, int] | None:
    if content_type == "image/png" and content[12:16] == b"IHDR":  # most logos, and no need to load Pillow
        return int.from_bytes(content[16:20]), int.from_bytes(content[20:24])
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content[: 1 << 20]), formats=_FORMATS) as image:
            return image.size
    except Image.DecompressionBombError:
        return SHORTEST_SIDE, SHORTEST_SIDE
    except Exception:  # Pillow's readers raise whatever a damaged header leads them to
        return None
