import binascii
import itertools
import shutil
import struct
import subprocess
import zipfile

import pytest

from mailchute_worker.reading import FileRules
from tests.reading.builders import (
    HEAD,
    attached,
    compound_file,
    documents,
    image,
    mail,
    msg,
    multipart,
    outline,
    part,
    pdf,
    read,
    signed,
    text,
    tnef,
    tnef_attribute,
    tnef_properties,
    zipped,
)

PDF = pdf()
WRAPPERS = {
    "fw.eml": lambda name, content: mail(text(), part(content, name)),
    "fw.msg": lambda name, content: msg({name: content}),
    "winmail.dat": lambda name, content: tnef({name: content}),
    "smime.p7m": lambda name, content: signed(part(content, name)),
    "streamed.p7m": lambda name, content: signed(part(content, name), chunk=100),
    "files.zip": lambda name, content: zipped({name: content}),
    "stored.zip": lambda name, content: zipped({name: content}, zipfile.ZIP_STORED),
}


def uuencoded(content, name=b"a.pdf"):
    lines = (binascii.b2a_uu(content[at : at + 45]) for at in range(0, len(content), 45))
    return b"begin 644 %b\n%b`\nend\n" % (name, b"".join(lines))


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(WRAPPERS, repeat=2)))
def test_any_wrapper_opens_inside_any_other(outer, inner):
    wrapped = WRAPPERS[outer](inner, WRAPPERS[inner]("März.pdf", PDF))
    reading = read(mail(text(), part(wrapped, outer)))
    assert outline(reading) == [
        (outer, "wrapper"),
        (f"{outer}/{inner}", "wrapper"),
        (f"{outer}/{inner}/März.pdf", None),
    ]
    assert (reading.files[0].content, reading.files[2].content, reading.text) == (wrapped, PDF, "Please pay.")


@pytest.mark.parametrize("name", [name for name in WRAPPERS if name != "fw.eml"])
def test_a_wrapper_cut_in_half_is_rejected_and_its_neighbour_goes_through(name):
    wrapped = WRAPPERS[name]("lost.pdf", pdf(1, 500))
    reading = read(mail(part(wrapped[: len(wrapped) * 3 // 4], name), part(PDF, "a.pdf")))
    assert outline(reading) == [(name, "broken_wrapper"), ("a.pdf", None)]


def test_an_attached_mail_keeps_its_exact_bytes_and_its_text_to_itself():
    inner = mail(text(b"inner"), part(PDF, "a.pdf"))
    reading = read(mail(text(b"outer"), attached(inner)))
    assert (reading.files[0].content, documents(reading), reading.text) == (inner, [PDF], "outer")


def test_a_digest_holds_mails_without_saying_so():
    digest = multipart(*(b"\r\n" + mail(part(pdf(seed), "a.pdf")) for seed in (1, 2)), subtype=b"digest")
    assert documents(read(HEAD + digest)) == [pdf(1), pdf(2)]


def test_a_saved_mail_is_known_behind_pages_of_relay_headers():
    inner = b"Received: from relay.example by relay.example\r\n" * 400 + mail(part(PDF, "a.pdf"))
    assert documents(read(mail(part(inner, "saved")))) == [PDF]


def test_outlook_embeds_a_forwarded_mail_in_a_msg():
    reading = read(mail(part(msg({"Invoice": {"a.pdf": pdf(size=9000)}}), "fw.msg")))
    assert outline(reading) == [("fw.msg", "wrapper"), ("fw.msg/Invoice", "wrapper"), ("fw.msg/Invoice/a.pdf", None)]
    assert documents(reading) == [pdf(size=9000)]


def test_winmail_keeps_trailing_nuls_gives_the_body_and_skips_its_logo():
    assert documents(read(mail(part(tnef({"a.pdf": PDF + b"\0\0"}))))) == [PDF + b"\0\0"]
    winmail = tnef({"logo.png": image(90, 30)}, html=b'<p>Hi<img src="cid:logo">', content_id=b"logo\0")
    reading = read(mail(part(winmail, "winmail.dat")))
    assert (outline(reading)[1], reading.text) == (("winmail.dat/logo.png", "inline_image"), "Hi")


def test_winmail_embeds_a_forwarded_mail_as_an_object():
    embedded = tnef_properties((0x3701000D, bytes(16) + tnef({"a.pdf": PDF})))
    winmail = tnef({}) + tnef_attribute(2, 0x69002, bytes(14)) + tnef_attribute(2, 0x69005, embedded)
    assert documents(read(mail(part(winmail)))) == [PDF]


def test_a_file_pasted_into_rich_text():
    package = b"size\2\0a.pdf\0C:\\a.pdf\0\0\0\3\0\2\0\0\0t\0" + struct.pack("<I", len(PDF)) + PDF + b"more"
    for streams in {"\1Ole10Native": package}, {"\1Ole": b"x", "CONTENTS": PDF}:
        assert documents(read(mail(part(tnef({"Object": compound_file(streams)}))))) == [PDF]


def test_a_damaged_winmail_still_gives_the_files_before_the_damage():
    reading = read(mail(part(tnef({"a.pdf": PDF, "b.pdf": pdf(1, 900)})[:-500], "winmail.dat")))
    assert outline(reading) == [("winmail.dat", "broken_wrapper"), ("winmail.dat/a.pdf", None)]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize(
    ("command", "reasons"),
    [
        ("-sign -signer pem -nodetach", ["wrapper", None]),
        ("-sign -signer pem -nodetach -stream", ["wrapper", None]),
        ("-sign -signer pem", [None, "signature"]),
        ("-encrypt -aes128 pem", ["encrypted"]),
        ("-encrypt -aes-128-gcm pem", ["encrypted"]),
    ],
)
def test_smime_as_openssl_writes_it(tmp_path, command, reasons):
    def openssl(arguments, data=b""):
        options = {"input": data, "cwd": tmp_path, "capture_output": True, "check": True, "timeout": 30}
        return subprocess.run(["openssl", *arguments.split()], **options).stdout

    openssl("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=vendor -keyout pem -out pem")
    reading = read(HEAD + openssl(f"cms {command}", multipart(text(), part(pdf(size=20_000), "a.pdf"))))
    assert [reason for _, reason in outline(reading)] == reasons
    assert (documents(reading), reading.text) == (([pdf(size=20_000)], "Please pay.") if None in reasons else ([], ""))


def test_a_signed_file_gives_the_file():
    assert outline(read(mail(part(signed(PDF), "a.pdf.p7m"))))[1] == ("a.pdf.p7m/a.pdf", None)


def test_pgp_mail_is_rejected_as_encrypted():
    message = b"-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----\n"
    parts = part(b"Version: 1\n", declared="application/pgp-encrypted"), part(message)
    assert [why for _, why in outline(read(HEAD + multipart(*parts, subtype=b"encrypted")))] == [
        "system_file",
        "encrypted",
    ]
    assert [why for _, why in outline(read(HEAD + text(message)))] == ["encrypted"]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_rarer_zip_methods(method):
    assert documents(read(mail(part(zipped({"a.pdf": PDF}, method))))) == [PDF]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Rechnung März.pdf", "cp437"),
        ("Größe Ø.pdf", "cp850"),
        ("Reçu été.pdf", "cp1252"),
        ("請求書.pdf", "utf-8"),
        ("請求書_2024年1月.pdf", "cp932"),
        ("Счет на оплату.pdf", "cp866"),
        ("增值税发票.pdf", "gbk"),
        ("세금계산서.pdf", "cp949"),
    ],
)
def test_zip_names_in_the_senders_code_page(name, encoding):
    written = name.encode(encoding)
    archive = zipped({"x" * len(written): PDF}).replace(b"x" * len(written), written)
    assert read(mail(part(archive))).files[1].name == name


def test_a_zip_made_on_a_mac():
    files = {"in/": b"", "in/a.pdf": PDF, "__MACOSX/in/._a.pdf": b"\0\5\x16\7", "in/.DS_Store": b"\0\0\0\1Bud1"}
    expected = [("z/a.pdf", None), ("z/._a.pdf", "system_file"), ("z/.DS_Store", "system_file")]
    assert outline(read(mail(part(zipped(files), "z"))))[1:] == expected


def test_a_locked_and_a_damaged_member_do_not_stop_the_third():
    archive = bytearray(zipped({"a.pdf": pdf(1), "b.pdf": pdf(2), "c.pdf": PDF}, zipfile.ZIP_STORED))
    archive[archive.index(b"PK\1\2") + 8] |= 1
    archive[archive.index(pdf(2)) + 50] ^= 1
    reading = read(mail(part(bytes(archive), "z")))
    assert outline(reading)[1:] == [("z/a.pdf", "encrypted"), ("z/b.pdf", "broken_wrapper"), ("z/c.pdf", None)]
    assert (reading.files[1].content, reading.files[1].size) == (None, len(PDF))


def test_an_inbox_takes_a_zip_whole():
    archive = zipped({"a.pdf": PDF})
    assert documents(read(mail(part(archive)), FileRules(("any",), None, open_zip=False))) == [archive]


def test_apple_double_and_single():
    double = multipart(part(b"\0\5\x16\7" + bytes(30), "a.pdf"), part(PDF, "a.pdf"), subtype=b"appledouble")
    assert outline(read(mail(double))) == [("a.pdf", "system_file"), ("a.pdf", None)]
    single = b"\0\5\x16\0" + bytes(20) + struct.pack(">HIII", 1, 1, 38, len(PDF)) + PDF
    assert documents(read(mail(part(single, "a.pdf")))) == [PDF]


@pytest.mark.parametrize("size", range(40, 86))
def test_uuencode_in_a_body(size):
    reading = read(HEAD + b"\r\nBefore\n" + uuencoded(pdf(size=size)) + b"After\n" + uuencoded(PDF, b"b.pdf"))
    assert (documents(reading), reading.text) == ([pdf(size=size), PDF], "Before\nAfter\n")


def test_uuencode_as_a_transfer_encoding_cut_short_or_only_mentioned():
    assert documents(read(mail(b"Content-Transfer-Encoding: x-uuencode\r\n\r\n" + uuencoded(PDF)))) == [PDF]
    assert outline(read(HEAD + b"\r\n" + uuencoded(PDF)[:300])) == [("a.pdf", "broken_file")]
    assert outline(read(HEAD + b"\r\nbegin 644 a.pdf\nis how such a file starts\nend\n")) == []
