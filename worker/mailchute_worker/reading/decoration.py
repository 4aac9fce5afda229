"""Tells a logo or an icon in a mail's HTML from a picture that was sent as a document."""

import io
import re
from urllib.parse import unquote

from mailchute_worker.reading.contents import Attachment, Contents

SHORTEST_SIDE = 500
_SMALL_FILE = 50_000  # stands in for the sides of an image that has none to read, such as an SVG
_CID = re.compile(rb":(?<=[cC][iI][dD]:)([^\s\"'<>)]+)")
_SOURCE = re.compile(rb"(?:src|background)\s{0,9}=\s{0,9}(\"[^\"<>]+|'[^'<>]+|[^\s\"'<>]+)", re.IGNORECASE)
_MOST_HTML = 1 << 22
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")


def mark_referenced(contents: Contents, also_inline: bool) -> None:
    """Finds the images that the HTML shows, whatever their disposition. An inline one is searched for on request."""
    no_pdfs = (each for each in contents.attachments if each.content and not each.content.startswith(b"%PDF-"))
    labelled = (each for each in no_pdfs if each.content_id or each.location)
    if unsure := [each for each in labelled if also_inline or not (each.inline and each.content_id)]:
        shown = _references(contents)
        for each in unsure:
            each.referenced = any(label and _key(label) in shown for label in (each.content_id, each.location))


def is_decoration(attachment: Attachment, content_type: str) -> bool:
    shown = attachment.referenced or (attachment.content_id and attachment.inline)
    if not (shown and content_type.startswith("image/") and attachment.content):
        return False
    sides = sides_of(attachment.content, content_type)
    return min(sides) < SHORTEST_SIDE if sides else len(attachment.content) < _SMALL_FILE


def _references(contents: Contents) -> set[str]:
    named = [each.content or b"" for each in contents.attachments if each.declared_type == "text/html"]
    pages = [*(page.content for page in contents.html), *named]
    found = {each for page in pages for pattern in (_CID, _SOURCE) for each in pattern.findall(page, 0, _MOST_HTML)}
    return {_key(each.decode(errors="replace").replace("&amp;", "&")) for each in found}


def _key(reference: str) -> str:
    """An address may be whole on one side and relative on the other, so only its last step counts."""
    return unquote(reference).strip("\"' ").lower().removeprefix("cid:").rpartition("/")[2] or reference


def sides_of(content: bytes, content_type: str) -> tuple[int, int] | None:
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
