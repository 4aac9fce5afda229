"""Reads the name of a ZIP's member. Without the UTF-8 flag it is in whatever code page the sender's computer had."""

import re
import zipfile
from contextlib import suppress

from mailchute_worker.reading.charsets import to_text

_UTF8_FLAG = 0x800
_UNICODE_PATH = re.compile(rb"up(..)\x01....", re.DOTALL)  # Info-ZIP's extra field 0x7075
# The code pages of a region, and the charsets or letters that give a mail from there away.
_REGIONS = {
    ("cp932",): r"jis|2022-jp|euc-jp|932|[ぁ-ヿ]",
    ("cp949",): r"euc-kr|ks_c|949|[가-힣]",
    ("gb2312", "cp950", "gb18030"): r"gb(?:k|2312|18030)|936|[发请们这为务单]",
    ("cp950", "gb18030"): r"big5|950|[發請們這為務單]",
    ("gb2312", "cp950", "cp932"): r"[一-鿿]",
    ("cp866", "cp1251"): r"1251|koi8|866|8859-5|[а-я]",
    ("cp737", "cp1253"): r"1253|8859-7|[α-ω]{2}",
    ("cp857", "cp1254"): r"1254|8859-9|[ğış]",
    ("cp852", "cp1250"): r"1250|8859-2|[ąćęłńśźżčďěňřťůőű]",
}
_ALL_PAGES = tuple(dict.fromkeys(page for pages in _REGIONS for page in pages))
_LATIN_PAGES = {"cp852", "cp1250", "cp857", "cp1254"}
_WORD_FOR_INVOICE = re.compile("[发發]票|請求書|領収書|계산서|сч[её]т|рахунок|фактура|τιμολ[όο]γιο", re.IGNORECASE)
_FOREIGN_WORD = re.compile(r"[^\W\x00-\xff]{2}")


def code_pages(charsets: str, words: str) -> tuple[str, ...]:
    """The likely code pages, going by the charsets that a mail declares or else by its script."""
    letters = re.sub(r"[\x00-\x7f]", "", words.lower())
    for clue in charsets.lower(), letters:
        if pages := next((pages for pages, sign in _REGIONS.items() if re.search(sign, clue)), None):
            return pages
    return ()


def member_name(member: zipfile.ZipInfo, likely_pages: tuple[str, ...]) -> str:
    if member.flag_bits & _UTF8_FLAG or member.filename.isascii():
        return member.filename
    if path := _UNICODE_PATH.search(member.extra):
        return to_text(member.extra[path.end() : path.end(1) + int.from_bytes(path[1], "little")])
    written = member.orig_filename.encode("cp437")[-1024:]
    with suppress(UnicodeDecodeError):
        return written.decode()
    return _in_known_page(written, likely_pages) or _guessed(written)


def _in_known_page(written: bytes, likely_pages: tuple[str, ...]) -> str | None:
    readings = {page: written.decode(page, "replace") for page in _ALL_PAGES}
    if telling := next(filter(_WORD_FOR_INVOICE.search, readings.values()), None):
        return telling
    # One foreign letter amid ASCII is a western accent, in a ZIP that someone else has passed on.
    fitting = [readings[page] for page in likely_pages if page in _LATIN_PAGES or _FOREIGN_WORD.search(readings[page])]
    return min((name for name in fitting if "\ufffd" not in name), key=_symbols, default=None)


def _symbols(name: str) -> int:
    return sum(not (letter.isascii() or letter.isalpha() or letter == "№") for letter in name)


def _guessed(written: bytes) -> str:
    readings = {page: written.decode(page, "replace") for page in ("cp850", "cp1252")}
    return to_text(written, western=max(readings, key=lambda page: _plausibility(readings[page])))


def _plausibility(name: str) -> int:
    return sum(letter in "äöüÄÖÜßéèêëàâáãçñíîïóôõúùûåæøÅÆØÉ" for letter in name)
