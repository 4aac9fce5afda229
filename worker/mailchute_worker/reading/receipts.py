"""Decides which bodies become documents, in a mailbox that takes receipts that come as HTML."""

import re
from itertools import takewhile

from mailchute_worker.reading.body import read_body
from mailchute_worker.reading.contents import Contents
from mailchute_worker.reading.decoration import sides_of
from mailchute_worker.reading.model import FoundFile

Placed = tuple[Contents, tuple[str, ...]]  # a mail and the path to it

_CURRENCY = r"(?:[$€£¥₹₩₽円元]|(?<![A-Za-z])(?:EUR|USD|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|kr|zł)\b)"
_AMOUNT = re.compile(rf"\d\s?{_CURRENCY}|{_CURRENCY}\s?\d|(?<![\d.,])\d{{1,6}}[.,]\d\d(?![.,]?\d)")
_PHOTO_SIDE = 1000
_BANNER_RATIO = 1.8  # wider than any camera's 16:9


def states_amount(contents: Contents) -> bool:
    return bool(_AMOUNT.search(read_body(contents)[0], 0, 100_000))


def may_be_artwork(picture: FoundFile) -> bool:
    """A photo or a scan of a page is upright or large."""
    width, height = sides_of(picture.content or b"", picture.content_type) or (0, 0)
    return 0 < height <= width and height < _PHOTO_SIDE


def is_banner(picture: FoundFile) -> bool:
    width, height = sides_of(picture.content or b"", picture.content_type) or (0, 0)
    return width > _BANNER_RATIO * height


def without_covering_notes(mails: list[Placed]) -> list[Placed]:
    """Of mails listed depth first, drops each that forwards another, unless it alone states an amount."""
    written = [any(piece.content.strip() for piece in each.text + each.html) for each, _ in mails]
    amounts = [states_amount(each) for each, _ in mails]

    def covers(number: int) -> bool:
        depth = len(mails[number][1])
        inside = takewhile(lambda other: len(mails[other][1]) > depth, range(number + 1, len(mails)))
        return any(written[other] and amounts[other] >= amounts[number] for other in inside)

    return [mail for number, mail in enumerate(mails) if not covers(number)]
