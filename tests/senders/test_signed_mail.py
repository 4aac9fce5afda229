"""Our reading of a mail must agree with dkimpy's, wherever the pieces happen to end."""

import hashlib
from itertools import product
from unittest.mock import patch

import dkim
import pytest
from dkim.canonicalization import Relaxed, Simple
from hypothesis import given, settings
from hypothesis import strategies as st

from mailchute_worker.senders import signed_mail
from mailchute_worker.senders.signed_mail import SignedMail

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def made_of(*tokens):
    return st.lists(st.sampled_from(tokens), max_size=40).map(b"".join)


def assert_same_hashes(body):
    raw = b"From: a@vendor.example\r\n\r\n" + body
    mail, their_body = SignedMail(raw), dkim.rfc822_parse(raw)[1]
    for form in Simple, Relaxed:
        expected = hashlib.sha256(form.canonicalize_body(their_body)).digest()
        assert mail.body_hash(relaxed=form is Relaxed) == expected, (form, body)


@pytest.mark.parametrize("piece_bytes", [1, 2, 3, 100])
def test_every_short_body(monkeypatch, piece_bytes):
    monkeypatch.setattr(signed_mail, "_PIECE_BYTES", piece_bytes)
    for length in range(6):
        for body in product(b"a \t\r\n", repeat=length):
            assert_same_hashes(bytes(body))


@seeded
@given(made_of(b"a", b" ", b"     ", b"\t", b"\r", b"\n", b"\r\n", b"\x0c", b"\x00", b"\xa0"), st.integers(1, 20))
def test_longer_bodies(body, piece_bytes):
    with patch.object(signed_mail, "_PIECE_BYTES", piece_bytes):
        assert_same_hashes(body)


@seeded
@given(made_of(b"a", b":", b" ", b"\xe9", b"\r\n ", b"\n\t", b"\r\nTo:", b"\nTO:", b"\nTo::"), made_of(b"\n", b"To: a"))
def test_header_fields(header, body):
    raw = b"to:" + header + b"\r\n\r\n" + body
    assert SignedMail(raw).fields(b"to") == [tuple(field) for field in dkim.rfc822_parse(raw)[0]]
