"""Builds files, wrappers and mails byte by byte, so that a test can make them as sloppy as real senders do."""

import base64
import hashlib
import io
import itertools
import random
import struct
import zipfile

from PIL import Image

from mailchute.settings import Settings
from mailchute_worker.reading import FileRules, read_mail

HEAD = b"From: Billing <billing@vendor.example>\r\nTo: ap@buyer.example\r\nSubject: Invoice 7\r\nMIME-Version: 1.0\r\n"


def read(raw, rules=None, **limits):
    return read_mail(raw, Settings(**limits), rules or FileRules())


def outline(reading):
    """Each part as its path and name, with the reason why it is no document."""
    assert reading.failure is None
    return [("/".join([*file.path, file.name]), file.why and file.why.reason) for file in reading.files]


def documents(reading):
    return [file.content for file in reading.files if file.verdict == "document"]


def pdf(seed=0, size=40, trailer=b"", extra=b"null"):
    filler = random.Random(seed).randbytes(size)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>",
        b"<</Length %d>>stream\n%b\nendstream" % (size, filler),
        extra,
    ]
    file, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, value in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, value)
    return file + table + b"trailer\n<</Size 6/Root 1 0 R%b>>\nstartxref\n%d\n%%%%EOF\n" % (trailer, len(file))


def encrypted_pdf(user_password):
    """The standard security handler, revision 2 (ISO 32000, 7.6.3)."""
    from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
    from cryptography.hazmat.primitives.ciphers import Cipher

    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    owner, identity = b"o" * 32, b"i" * 16
    key = hashlib.md5((user_password + padding)[:32] + owner + struct.pack("<i", -64) + identity).digest()[:5]
    user = Cipher(ARC4(key), None).encryptor().update(padding).hex().encode()
    handler = b"<</Filter/Standard/V 1/R 2/P -64/O(%b)/U<%b>>>" % (owner, user)
    return pdf(trailer=b"/Encrypt 5 0 R/ID[(%b)(%b)]" % (identity, identity), extra=handler)


def image(width, height, image_format="PNG"):
    Image.new("RGB", (width, height)).save(file := io.BytesIO(), image_format)
    return file.getvalue()


def part(content, name=None, declared="application/octet-stream", headers=""):
    disposition = f'Content-Disposition: attachment; filename="{name}"\r\n' if name else ""
    head = f"Content-Type: {declared}\r\n{disposition}{headers}Content-Transfer-Encoding: base64\r\n\r\n"
    return head.encode() + base64.encodebytes(content).replace(b"\n", b"\r\n")


def text(content=b"Please pay.", subtype=b"plain"):
    return b"Content-Type: text/%b; charset=utf-8\r\n\r\n%b" % (subtype, content)


def attached(inner):
    return b'Content-Type: message/rfc822; name="forwarded.eml"\r\n\r\n' + inner


def multipart(*parts, subtype=b"mixed"):
    boundary = b"=_" + hashlib.sha256(b"".join(parts)).hexdigest()[:24].encode()
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, each) for each in parts)
    return b'Content-Type: multipart/%b;\r\n boundary="%b"\r\n\r\n%b--%b--\r\n' % (subtype, boundary, body, boundary)


def mail(*parts):
    return HEAD + multipart(*parts)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def signed(content, chunk=None):
    """CMS signed data without signers. With `chunk`, streamed in pieces of that size."""

    def element(tag, value):
        return bytes([tag, 0x84]) + len(value).to_bytes(4) + value

    def nest(tag, value):
        return bytes([tag, 0x80]) + value + b"\0\0" if chunk else element(tag, value)

    oid = bytes.fromhex("06092a864886f70d0107")
    pieces = chunk and b"".join(element(4, content[at : at + chunk]) for at in range(0, len(content), chunk))
    inner = nest(0x30, oid + b"\1" + nest(0xA0, nest(0x24, pieces) if chunk else element(4, content)))
    return nest(0x30, oid + b"\2" + nest(0xA0, nest(0x30, b"\2\1\1\x31\0" + inner + b"\x31\0")))


def tnef_attribute(level, name, value):
    return struct.pack("<BII", level, name, len(value)) + value + struct.pack("<H", sum(value) & 0xFFFF)


def tnef_properties(*properties):
    rows = (struct.pack("<IIi", tag, 1, len(value)) + value + b"\0" * (-len(value) % 4) for tag, value in properties)
    return struct.pack("<I", len(properties)) + b"".join(rows)


def tnef(files, html=b"", content_id=b"", rtf=b""):
    file = b"\x78\x9f\x3e\x22\1\0" + tnef_attribute(1, 0x69003, tnef_properties((0x10130102, html), (0x10090102, rtf)))
    for name, content in files.items():
        properties = tnef_properties((0x3707001F, f"{name}\0".encode("utf-16-le")), (0x3712001E, content_id))
        file += tnef_attribute(2, 0x69002, bytes(14)) + tnef_attribute(2, 0x18010, b"SHORT~1\0")
        file += tnef_attribute(2, 0x6800F, content) + tnef_attribute(2, 0x69005, properties)
    return file


def msg(files, properties=None, content_id=""):
    """An Outlook file. A value that is a dict is an embedded mail with those files. Properties go by their tag."""

    def message(files, header):
        storage = {"__properties_version1.0": bytes(header), "__substg1.0_1000001F": "Hello".encode("utf-16-le")}
        for number, (name, content) in enumerate(files.items()):
            is_mail = isinstance(content, dict)
            rows = [0x37050003, 5 if is_mail else 1], [0x3707001F, 0], [0x3701000D if is_mail else 0x37010102, 0]
            storage[f"__attach_version1.0_#{number:08X}"] = {
                "__properties_version1.0": bytes(8) + b"".join(struct.pack("<I4xQ", *row) for row in rows),
                "__substg1.0_3712001F": content_id.encode("utf-16-le"),
                "__substg1.0_3707001F": name.encode("utf-16-le"),
                "__substg1.0_3701" + ("000D" if is_mail else "0102"): message(content, 24) if is_mail else content,
            }
        return storage

    return compound_file(message(files, 32) | {f"__substg1.0_{tag}": each for tag, each in (properties or {}).items()})


def compound_file(root):
    """MS-CFB version 3, up to 7 MB. A dict is a storage, bytes are a stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    sectors, table, small, small_table, entries = bytearray(), [], bytearray(), [], []

    def chain(data, store=sectors, links=table, size=512):
        first, count = len(links), -(-len(data) // size)
        store += data.ljust(count * size, b"\0")
        links += [*range(first + 1, first + count), end][:count]
        return first if count else end

    def add(name, value):
        entries.append(entry := {"name": name, "next": free, "child": free, "kind": 1, "start": 0, "size": 0})
        number = len(entries) - 1
        if isinstance(value, dict):
            children = [add(*child) for child in value.items()]
            entry["child"] = children[0] if children else free
            for child, following in itertools.pairwise(children):
                entries[child]["next"] = following
        else:
            start = chain(value) if len(value) >= 4096 else chain(value, small, small_table, 64)
            entry.update(kind=2, start=start, size=len(value))
        return number

    def pack(name, kind, child, start, size, **links):
        label = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", label, len(label), kind, 1, free, links["next"], child, start, size)

    def numbers(values):
        return struct.pack(f"<{len(values)}I", *values) + b"\xff" * (-4 * len(values) % 512)

    add("Root Entry", root)
    entries[0].update(kind=5, start=chain(bytes(small)), size=len(small))
    small_start, directory = chain(numbers(small_table)), chain(b"".join(pack(**entry) for entry in entries))
    count = len(table) // 127 + 1
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x2I", 62, 3, 0xFFFE, 9, 6, count, directory)
    header += struct.pack("<4x5I", 4096, small_start, -(-len(small_table) // 128), end, 0)
    header += numbers(range(len(table), len(table) + count))[:436]
    return header + bytes(sectors) + numbers(table + [0xFFFFFFFD] * count)
