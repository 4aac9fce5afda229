"""Turns a sender's bytes into text, whatever charset they declare or fail to declare. Never raises."""

import binascii
import codecs
import re
from contextlib import suppress
from itertools import groupby

from mailchute_worker.reading.transfer import decode_base64

# Mail programs label text with a charset and then write its Windows superset.
_MEANT = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
    "tis-620": "cp874",
    "iso2022_jp": "iso2022_jp_ext",
}
_NO_CHARSETS = {"ascii", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "charmap", "undefined"}
_LIKELY = ["cp1252", "cp1251", "koi8_r", "cp866", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256"]
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}")
# A name is too short for the detector to tell these two apart, but their common characters lie in known rows.
_EVERYDAY_ROWS = {
    "cp949": re.compile(rb"(?:[\x00-\x7f]|[\xb0-\xc8][\xa1-\xfe])*"),
    "gb18030": re.compile(rb"(?:[\x00-\x7f]|[\xa1\xa3\xb0-\xd7][\xa1-\xfe])*"),
}
_WORD = re.compile(r"=\?([^?\s*]{0,40})(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE)
_WORDS = re.compile(rf"{_WORD.pattern}(?:\s*{_WORD.pattern})*", re.IGNORECASE)


def to_text(data: bytes, charset: str = "", western: str = "cp1252") -> str:
    codec = _codec(charset)
    for candidate in filter(None, (codec, "utf-8")):
        with suppress(ValueError):
            return data.decode(candidate).removeprefix("\ufeff")
    if codec == "utf-8" and not data.decode(errors="ignore").isascii():
        return data.decode(errors="replace")  # damaged UTF-8, not another charset under its label
    return data.decode(codec if codec not in ("", "utf-8") else _guess(data[:16384], western), "replace")


def header_text(value: bytes, charset: str = "") -> str:
    """Unfolds a header's value. Raw 8-bit is UTF-8 (RFC 6532), else most likely in the charset of the body."""
    value = value.replace(b"\r", b"").replace(b"\n", b"").strip()
    if b"\x1b$B" in value:
        return to_text(value, "iso-2022-jp")
    try:
        return value.decode()
    except UnicodeDecodeError:
        return to_text(value, charset)


def decode_words(text: str) -> str:
    """Decodes RFC 2047 words, also where they touch other text or split a character between them."""
    return _WORDS.sub(_decode_run, text) if "=?" in text else text


def _decode_run(run: re.Match[str]) -> str:
    by_charset = groupby(_WORD.findall(run[0]), key=lambda word: word[0].lower())
    return "".join(to_text(b"".join(_word_bytes(*word) for word in words), name) for name, words in by_charset)


def _word_bytes(charset: str, encoding: str, text: str) -> bytes:
    data = text.encode("ascii" if text.isascii() else _codec(charset) or "utf-8", "replace")  # some leave 8-bit raw
    return decode_base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True)


def _codec(charset: str) -> str:
    label = charset[:40].strip(" \t\"'").lower().removeprefix("x-").removesuffix("-i")
    try:
        name = codecs.lookup(re.sub(r"^(?:windows|cp)-?(?=\d+$)", "cp", label).replace("windows-31j", "cp932")).name
        b"a".decode(name, "replace")  # refuses codecs such as zlib
    except (LookupError, ValueError):
        return ""
    return "" if name in _NO_CHARSETS else _MEANT.get(name, name)


def _guess(sample: bytes, western: str) -> str:
    """Accents scattered among ASCII give a detector too little to go on, so it is asked only about other scripts."""
    if not _OTHER_SCRIPT.search(sample):
        return western
    if east_asian := next((codec for codec, rows in _EVERYDAY_ROWS.items() if rows.fullmatch(sample)), None):
        return east_asian
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample, cp_isolation=_LIKELY).best()
    return best.encoding if best else western
