"""Draws one page. `painter.py TYPE PAGE PIXELS < FILE` writes a line with the page count, then a JPEG."""

import io
import resource
import sys

from PIL import Image, ImageOps

_LIMITS = {resource.RLIMIT_DATA: 768 << 20, resource.RLIMIT_CPU: 10, resource.RLIMIT_CORE: 0}
_MOST_PIXELS = 64_000_000


def main(content_type: str, page: int, pixels: int) -> None:
    for limit, most in _LIMITS.items():
        resource.setrlimit(limit, (most, most))
    draw = _pdf_page if content_type == "application/pdf" else _image
    picture, pages = draw(sys.stdin.buffer.read(), page - 1, pixels)
    paper, drawn = Image.new("RGB", picture.size, "white"), picture.convert("RGBA")
    paper.paste(drawn, mask=drawn)
    jpeg = io.BytesIO()
    paper.save(jpeg, "JPEG", quality=85)
    sys.stdout.buffer.write(b"%d\n%b" % (pages, jpeg.getvalue()))


def _pdf_page(content: bytes, index: int, pixels: int) -> tuple[Image.Image, int]:
    import pypdfium2

    document = pypdfium2.PdfDocument(content)
    document.init_forms()  # or filled-in fields stay blank
    page = document[index]
    return page.render(scale=pixels / max(page.get_size())).to_pil(), len(document)


def _image(content: bytes, index: int, pixels: int) -> tuple[Image.Image, int]:
    image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "WEBP", "TIFF"))
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1  # a fax has several
    image.seek(index)
    image.draft("RGB", (pixels, pixels))
    if image.width * image.height > _MOST_PIXELS:
        sys.exit("too many pixels")
    smooth = image.convert("L") if image.mode == "1" else image
    smooth.thumbnail((pixels, pixels))
    return ImageOps.exif_transpose(smooth), pages


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
