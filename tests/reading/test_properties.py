"""Seeded mails of random shape: every byte comes back, and the fast read agrees with mail-parser's plain one."""

import base64
import binascii
import random
from concurrent.futures import ThreadPoolExecutor

import mailparser
import pytest

from mailchute.text import storable
from mailchute_worker.reading import FileRules, read_headers
from tests.reading.builders import HEAD, attached, documents, mail, msg, part, pdf, read, signed, text, tnef, zipped

EVERYTHING = FileRules(("any",), None)
AWKWARD = [b"\r\n", b"\n", b"--", b"\r\n--", b"\r\n\r\n", b"=", b"=\r\n", b" ", b"\0", b"Content-Type: a/b", b"From "]


def random_file(chance):
    pieces = (
        chance.choice([*AWKWARD, chance.randbytes(chance.choice([1, 50, 3000]))]) for _ in range(chance.randrange(9))
    )
    return b"\1file" + b"".join(pieces) + chance.choice([b"", b"\r\n", b"."])


def encode(chance, content, end):
    encoding = chance.choice([b"base64", b"BASE64", b"quoted-printable", b"binary"])
    if encoding == b"binary":
        body = content + b"."  # a last CR could not be told from the line end after it
        return b"Content-Transfer-Encoding: binary" + end + end + body, body
    if encoding == b"quoted-printable":
        body = binascii.b2a_qp(content, istext=False).replace(b"=\r\n", b"=\n").replace(b"=\n", b"=" + end)
    else:
        flat, width = base64.b64encode(content), chance.choice([4, 57, 76, 998])
        body = end.join(flat[at : at + width] for at in range(0, len(flat), width)) + end * chance.randrange(3)
    return b"Content-Transfer-Encoding: " + encoding + end + end + body, content


def random_entity(chance, files, end, depth=0):
    """Adds each file that it builds to `files`."""
    shape = chance.choice(["file", "multipart", "multipart", "mail", "text"] if depth < 4 else ["file"])
    if shape == "text":
        return b"Content-Type: text/plain" + end + end + end.join([b"Hello", b"-- ", b"--b", b""])
    if shape == "mail":
        head = b"Content-Type: message/rfc822" + end + end + HEAD.replace(b"\r\n", end)
        return head + random_entity(chance, files, end, depth + 1)
    if shape == "file":
        encoded, content = encode(chance, random_file(chance), end)
        files.append(content)
        return b"Content-Type: application/octet-stream" + end + encoded
    boundary = chance.choice([b"b", b"--=_ (x)", b"1"]) * (depth + 1) + b"%d" % depth
    lines = [b'Content-Type: multipart/mixed; boundary="%b"' % boundary, b"", *[b"preamble"] * chance.randrange(2)]
    for _ in range(chance.randint(1, 3)):
        lines += b"--" + boundary + b" " * chance.randrange(2), random_entity(chance, files, end, depth + 1)
    return end.join([*lines, b"--%b--" % boundary, *[b"epilogue"] * chance.randrange(2), b""])


def random_mail(seed):
    chance, files = random.Random(seed), []
    end = chance.choice([b"\r\n", b"\n"])
    return HEAD.replace(b"\r\n", end) + random_entity(chance, files, end), files


def random_wrapping(chance, files, depth=0):
    if depth == 4 or (depth and chance.random() < 0.4):
        files.append(pdf(chance.random(), chance.choice([1, 5000])))
        return files[-1]
    inside = {f"file {n}": random_wrapping(chance, files, depth + 1) for n in range(chance.randint(1, 2))}
    parts = mail(text(), *(part(content, name) for name, content in inside.items()))
    return chance.choice([zipped(inside), tnef(inside), msg(inside), parts, signed(parts, 999), mail(attached(parts))])


def test_every_byte_comes_back_and_equals_the_plain_read():
    for seed in range(400):
        raw, files = random_mail(seed)
        leaves = mailparser.parse_from_bytes(raw).message.walk()
        plain = [leaf.get_payload(decode=True) for leaf in leaves if leaf.get_content_maintype() == "application"]
        assert documents(read(raw, EVERYTHING)) == files == plain, seed


def test_every_byte_comes_back_from_random_wrappers():
    for seed in range(60):
        raw = mail(part(random_wrapping(random.Random(seed), files := [])))
        assert documents(read(raw, max_wrapper_depth=8)) == files, seed


def damaged(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(min(len(data), chance.choice([200, 2000, len(data)])) + 1)
        data[at : at + chance.choice([0, 1, 1, 4, 99])] = chance.choice(
            [*AWKWARD, b"", b"\xff" * 4, chance.randbytes(1)]
        )
    return bytes(data)


@pytest.mark.parametrize("inside_a_wrapper", [False, True])
def test_damage_never_fails_a_mail_or_leaves_text_that_cannot_be_stored(inside_a_wrapper):
    for seed in range(300):
        chance = random.Random(seed)
        victim = random_wrapping(chance, [], 2) if inside_a_wrapper else random_mail(seed)[0]
        raw = mail(part(damaged(chance, victim)), part(pdf())) if inside_a_wrapper else HEAD + damaged(chance, victim)
        reading = read(raw)
        assert (reading.failure, reading.headers) == (None, read_headers(raw)), seed
        assert not inside_a_wrapper or documents(reading)[-1] == pdf(), seed
        strings = [reading.text, reading.headers.subject, *(file.name + file.content_id for file in reading.files)]
        assert all(string == storable(string) for string in strings), seed


def test_threads_read_as_one_does():
    mails = [random_mail(seed)[0] for seed in range(80)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read, mails)) == list(map(read, mails))
