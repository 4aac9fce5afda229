import struct
import zipfile

import pytest

from tests.reading.builders import (
    HEAD,
    attached,
    documents,
    mail,
    msg,
    multipart,
    outline,
    part,
    pdf,
    read,
    text,
    tnef,
    zipped,
)

PDF = pdf()
NEIGHBOUR = part(PDF, "a.pdf")


def nested(depth):
    entity = NEIGHBOUR
    for _ in range(depth):
        entity = multipart(entity)
    return HEAD + entity


def names_limit(why, setting):
    return why.reason == "limit_exceeded" and f"MAILCHUTE_{setting.upper()}" in why.detail


@pytest.mark.parametrize(
    ("raw", "setting", "needed"),
    [
        (mail(text(), text(b"Hi", b"html"), *[NEIGHBOUR] * 1001), "max_parts", 1001),
        (mail(NEIGHBOUR, *[text()] * 9), "max_parts", 9),
        (nested(51), "max_mime_depth", 51),
        (nested(1), "max_mail_bytes", len(nested(1))),
    ],
    ids=["files", "bodies", "depth", "size"],
)
def test_a_mail_fails_just_past_a_limit_and_keeps_its_headers(raw, setting, needed):
    failed = read(raw, **{setting: needed - 1})
    assert names_limit(failed.failure, setting)
    assert (failed.headers.subject, failed.files) == ("Invoice 7", ())
    assert PDF in documents(read(raw, **{setting: needed}))


def test_a_flood_of_parts():
    assert names_limit(read(mail(*[b""] * 200_000)).failure, "max_parts")


@pytest.mark.parametrize(
    ("wrapper", "setting", "limit"),
    [
        (zipped(dict.fromkeys("abcd", PDF)), "max_parts", 5),
        (tnef(dict.fromkeys("abcd", PDF)), "max_parts", 5),
        (msg(dict.fromkeys("abcd", PDF)), "max_parts", 5),
        (mail(*[NEIGHBOUR] * 4), "max_parts", 5),
        (zipped({f"{number}/": b"" for number in range(11_000)}), "max_parts", 5),
        (nested(9), "max_mime_depth", 8),
        (msg({"a": bytes(5000)}), "max_unpacked_bytes", 1000),
    ],
    ids=["zip", "tnef", "msg", "mail", "folders", "depth", "msg-bytes"],
)
def test_a_limit_inside_a_wrapper_spares_its_neighbours(wrapper, setting, limit):
    reading = read(mail(part(wrapper, "w"), NEIGHBOUR, part(zipped({"b.pdf": PDF}), "z")), **{setting: limit})
    assert outline(reading) == [("w", "limit_exceeded"), ("a.pdf", None), ("z", "wrapper"), ("z/b.pdf", None)]
    assert names_limit(reading.files[0].why, setting)


def test_a_zip_past_the_budget_gives_its_small_files_and_leaves_some_for_its_neighbours():
    archive = zipped({**dict.fromkeys("abc", bytes(8000)), "a.pdf": PDF})
    reading = read(mail(part(archive, "y"), part(zipped({"b.pdf": pdf(size=9000)}), "z")), max_unpacked_bytes=20_000)
    assert [why for _, why in outline(reading)[1:4]] == ["type_not_accepted", "limit_exceeded", "limit_exceeded"]
    assert names_limit(reading.files[2].why, "max_unpacked_bytes")
    assert documents(reading) == [PDF, pdf(size=9000)]


def test_wrappers_share_one_budget():
    archive = part(zipped({"a.pdf": PDF}), "z")
    reasons = [why for _, why in outline(read(mail(archive, archive), max_unpacked_bytes=len(PDF) + 1))]
    assert reasons == ["wrapper", None, "wrapper", "limit_exceeded"]


def test_wrapper_depth():
    raw = mail(NEIGHBOUR)
    for _ in range(6):
        raw = mail(attached(raw))
    assert names_limit(read(raw).files[-1].why, "max_wrapper_depth")
    assert documents(read(raw, max_wrapper_depth=6)) == [PDF]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize(("stated", "reason"), [(10, "broken_wrapper"), (1 << 30, "limit_exceeded")])
def test_a_member_is_held_to_the_size_that_it_states(method, stated, reason):
    archive = bytearray(zipped({"big": bytes(100_000), "b.pdf": PDF}, method))
    struct.pack_into("<I", archive, archive.index(b"PK\1\2") + 24, stated)
    assert outline(read(mail(part(bytes(archive), "z"))))[1:] == [("z/big", reason), ("z/b.pdf", None)]


def test_floods_below_the_limits_lose_nothing():
    flood = b"X-Spam: 1\r\nTo: a@b.example\r\n" * 20_000
    reading = read(flood + mail(text(b"--x\r\n\r\n" * 300_000), NEIGHBOUR))
    assert (documents(reading), reading.headers.author) == ([PDF], "billing@vendor.example")
    assert 500_000 < len(reading.text) <= 1_000_000
