"""Outlook and Exchange send rich-text mail, and save HTML mail, with the body only as compressed RTF."""

import struct
import zlib

import compressed_rtf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailchute_worker.reading import FileRules
from mailchute_worker.reading.rtf import rtf_content
from mailchute_worker.reading.wrappers.packed_rtf import unpack
from tests.reading.builders import documents, mail, msg, outline, part, pdf, read, text, tnef

FONTS = rb"{\fonttbl{\f0\fswiss\fcharset0 Arial;}{\f1\fcharset204 Arial Cyr;}{\f2\fcharset128 MS Gothic;}{\f3 Any;}}"
RECEIPT = rb"{\rtf1\ansi\ansicpg1252\deff0%b\pard Gr\'fc\'dfe\par Paid: 12 \'80}" % FONTS
PAGE = (
    rb"{\rtf1\ansi\ansicpg1251\fromhtml1 {\*\htmltag64 <p title=\'df>}\htmlrtf {\b bold \htmlrtf0 \'d1\'f7\'b8\'f2 "
    rb"{\*\htmltag84 &lt;}\htmlrtf <\htmlrtf0 7\htmlrtf\par}\htmlrtf0 {\*\mhtmltag84 <img src=x>}{\*\htmltag72 </p>}}"
)
PACKED = compressed_rtf.compress(RECEIPT)
NO_TEXT = {"1000001F": b""}


def winmail(packed, files=None):
    return mail(part(tnef(files or {}, rtf=packed), "winmail.dat"))


def saved(packed, files=None):
    return msg(files or {}, NO_TEXT | {"10090102": packed})


def stored(rtf):
    return compressed_rtf.compress(rtf, compressed=False)


def with_header(data, size):
    return struct.pack("<II4sI", len(data) + 12, size, b"LZFu", zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF) + data


@pytest.mark.parametrize("packed", [PACKED, stored(RECEIPT)])
@pytest.mark.parametrize("wrap", [winmail, saved])
def test_the_text_is_read_and_can_be_the_document(wrap, packed):
    reading = read(wrap(packed), FileRules(body_as_document=True))
    assert (reading.text, reading.html) == ("Grüße\nPaid: 12 €", None)
    assert documents(reading) == ["Grüße\nPaid: 12 €".encode("utf-8-sig")]


@pytest.mark.parametrize("wrap", [winmail, saved])
def test_html_inside_comes_back_without_outlooks_rendering(wrap):
    reading = read(wrap(compressed_rtf.compress(PAGE)))
    assert (reading.text, reading.html) == ("Счёт <7", "<p title=Я>Счёт &lt;7</p>")


def test_a_body_of_its_own_comes_first():
    assert read(mail(text(b"Outer"), part(tnef({}, rtf=PACKED), "winmail.dat"))).text == "Outer"
    assert read(msg({}, {"10090102": PACKED})).text == "Hello"
    assert read(mail(part(tnef({}, b"<p>Own", rtf=stored(PAGE)), "winmail.dat"))).html == "<p>Own"


@pytest.mark.parametrize(
    ("rtf", "expected"),
    [
        (rb"{\f1\'c4\'e0} \'e9\f1\'e9\plain\'e9", "Да éйé"),
        (rb"\f2\'90\'bf\'8b\'81\'95\\\'83A", "請求表ア"),
        (rb"\u8364\'80 {\uc0\u228 b}{\uc2\u26085\'93\'fa}\u-10179?\u-8704?!", "€ äb日😀!"),
        (rb"a\cell b\cell\row c\tab\{\}\~d\line", "a\tb\t\nc\t{}\xa0d\n"),
        (rb"{\*\generator x}{\info{\author y}}{\pict\bin3 }}}00ff}a", "a"),
        (rb"{\field{\*\fldinst HYPERLINK x}{\fldrslt Pay}}", "Pay"),
        (rb"{\v hidden}{\deleted 900}100\v x\v0  EUR\deleted y\plain .", "100 EUR."),
        (b"a\r\nb}after the end", "ab"),
        (rb"a\uc-1\u98 c\bin-9 d\bin9999999999 e", "abcd"),
    ],
)
def test_what_rtf_says(rtf, expected):
    assert rtf_content(rb"{\rtf1\deff0" + FONTS + rtf + b"}", "cp1252") == expected


def test_an_unknown_code_page_is_taken_for_the_western_one():
    assert read(winmail(stored(rb"{\rtf1\ansicpg99999 \'e9}"))).text == "é"


@pytest.mark.parametrize("wrap", [winmail, saved])
@pytest.mark.parametrize(
    ("packed", "reason"),
    [
        (b"damaged", "broken_file"),
        (PACKED[:12], "broken_file"),
        (PACKED[:-9], "broken_file"),
        (with_header(PACKED[16:-9], len(RECEIPT)), "broken_file"),
        (with_header(PACKED[16:], 20), "broken_file"),
        (stored(b"no RTF"), "broken_file"),
        (with_header(PACKED[16:], 3 << 20), "limit_exceeded"),
        (stored(rb"{\rtf1 %b}" % (rb"\~" * 150_000)), "limit_exceeded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_cannot_be_read_is_listed_and_costs_no_file(wrap, packed, reason):
    reading = read(wrap(packed, {"a.pdf": pdf()}))
    assert documents(reading) == [pdf()]
    assert (reading.files[-1].name, outline(reading)[-1][1]) == ("body.rtf", reason)


def test_beside_the_mails_own_text_a_broken_one_is_no_loss():
    reading = read(mail(text(b"Outer"), part(tnef({"a.pdf": pdf()}, rtf=b"damaged"), "winmail.dat")))
    assert [file.name for file in reading.files] == ["winmail.dat", "a.pdf"]


def test_the_body_counts_as_unpacked_bytes():
    packed = compressed_rtf.compress(rb"{\rtf1 %b}" % (b"a" * 3000))
    reading = read(winmail(packed, {"a.pdf": pdf()}), max_unpacked_bytes=2500)
    assert documents(reading) == [pdf()]
    assert "MAX_UNPACKED_BYTES" in reading.files[-1].why.detail


def test_all_bodies_of_a_mail_share_one_limit():
    wrapper = saved(stored(rb"{\rtf1 %b}" % (b"a" * 1_200_000)))
    reading = read(mail(part(wrapper, "a"), part(wrapper, "b")))
    assert outline(reading) == [("a", "wrapper"), ("b", "wrapper"), ("b/body.rtf", "limit_exceeded")]


def test_the_stated_size_may_leave_out_padding():
    assert unpack(with_header(compressed_rtf.compress(RECEIPT + b"\r\n\0")[16:], len(RECEIPT))) == RECEIPT


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.lists(st.sampled_from([b"a", b"ab" * 20, rb"\par ", b"\xff\0", RECEIPT]), max_size=60).map(b"".join))
def test_unpacking_agrees_with_compressed_rtf(rtf):
    packed = compressed_rtf.compress(rtf)
    assert unpack(packed) == compressed_rtf.decompress(packed)
