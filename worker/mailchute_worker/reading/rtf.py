"""Gives the text of RTF, or the HTML that Outlook keeps inside it (MS-OXRTFEX), in one pass. Never raises."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<hex>[0-9a-fA-F]{2})|\\(?P<symbol>.)"
    rb"|(?P<text>[^\\{}\r\n\0]+)|(?P<brace>[{}])",
    re.DOTALL,
)
_UTF_16 = "utf-16-le"
_NOT_TEXT = {b"*", b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"nonesttables"}
_CHARACTERS = {b"lquote": "\u2018", b"rquote": "\u2019", b"ldblquote": "“", b"rdblquote": "”", b"bullet": "•"}
_CHARACTERS |= {b"endash": "\u2013", b"emdash": "—", b"~": "\xa0", b"_": "-"}
_CHARACTERS |= {
    **dict.fromkeys((b"par", b"line", b"row", b"nestrow", b"sect", b"page", b"\n", b"\r"), "\n"),
    **dict.fromkeys((b"tab", b"cell", b"nestcell"), "\t"),
    **dict.fromkeys((b"emspace", b"enspace", b"qmspace"), " "),
}
_FONT_CHARSETS = {0: "cp1252", 77: "mac_roman", 128: "cp932", 129: "cp949", 134: "gb18030", 136: "cp950"}
_FONT_CHARSETS |= {161: "cp1253", 162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257"}
_FONT_CHARSETS |= {204: "cp1251", 222: "cp874", 238: "cp1250"}


class _Group(NamedTuple):
    """What a closing brace restores."""

    hidden: bool = False
    rtf_only: bool = False  # Outlook's rendering of the HTML, which is no part of it
    is_markup: bool = False
    unseen: frozenset[bytes] = frozenset()  # the reasons why a reader is not shown this text
    font: int | None = None
    stand_ins: int = 1  # characters that follow each Unicode one, for readers that know no Unicode


def holds_html(rtf: bytes) -> bool:
    return b"\\fromhtml1" in rtf[:256]


def rtf_content(rtf: bytes, codec: str) -> str:
    """`codec` is that of the document, for the text whose font names none."""
    reader, at = _Reader(codec, holds_html(rtf)), 0
    while token := _TOKEN.search(rtf, at):
        at = token.end()
        if token["word"] == b"bin":
            at += max(int(token["number"] or 0), 0)
        elif token["brace"] == b"}" and len(reader.outer) <= 1:
            break
        else:
            reader.take(token)
    return "".join(run.decode(run_codec, "replace") for run_codec, run in reader.runs)


@dataclass(slots=True)
class _Reader:
    codec: str
    wants_html: bool
    group: _Group = field(default_factory=_Group)
    outer: list[_Group] = field(default_factory=list)
    runs: list[tuple[str, bytearray]] = field(default_factory=list)  # decoded last: a character may span tokens
    fonts: dict[int | None, str] = field(default_factory=dict)
    default_font: int | None = None
    to_skip: int = 0

    def take(self, token: re.Match[bytes]) -> None:
        word, number, digits, symbol, text, brace = token.groups()
        if brace == b"{":
            self.outer.append(self.group)
            self.to_skip = 0
        elif brace:
            self.group, self.to_skip = self.outer.pop(), 0
        elif digits or text or symbol in (b"\\", b"{", b"}"):
            self._take_text(bytes([int(digits, 16)]) if digits else text or symbol)
        elif self.to_skip:
            self.to_skip -= 1
        else:
            self._take_word(word or symbol, int(number) if number else None)

    def _take_text(self, text: bytes) -> None:
        text, self.to_skip = text[self.to_skip :], max(self.to_skip - len(text), 0)
        font = self.default_font if self.group.font is None else self.group.font
        self._write(text, self.codec if self.group.is_markup else self.fonts.get(font, self.codec))

    def _take_word(self, word: bytes, number: int | None) -> None:
        if word in _CHARACTERS:
            self._write(_CHARACTERS[word].encode(_UTF_16), _UTF_16)
        elif word in _NOT_TEXT:
            self.group = self.group._replace(hidden=True)
        elif word == b"u" and number is not None:
            self._write((number & 0xFFFF).to_bytes(2, "little"), _UTF_16)
            self.to_skip = self.group.stand_ins
        elif word == b"uc":
            self.group = self.group._replace(stand_ins=max(number or 0, 0))
        elif word == b"f":
            self.group = self.group._replace(font=number)
        elif word == b"plain":
            self.group = self.group._replace(font=None, unseen=frozenset())
        elif word in (b"v", b"deleted"):
            unseen = self.group.unseen - {word} if number == 0 else self.group.unseen | {word}
            self.group = self.group._replace(unseen=unseen)
        elif word == b"deff":
            self.default_font = number
        elif word == b"fcharset" and number in _FONT_CHARSETS:
            self.fonts[self.group.font] = _FONT_CHARSETS[number]
        elif word == b"htmltag" and self.wants_html:
            self.group = self.group._replace(hidden=False, rtf_only=False, is_markup=True)
        elif word == b"htmlrtf" and self.wants_html:
            self.group = self.group._replace(rtf_only=number != 0)

    def _write(self, text: bytes, codec: str) -> None:
        if not text or self.group.hidden or self.group.rtf_only or (self.group.unseen and not self.wants_html):
            return
        if not self.runs or self.runs[-1][0] != codec:
            self.runs.append((codec, bytearray()))
        self.runs[-1][1].extend(text)
