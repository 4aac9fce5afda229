"""One DKIM signature (RFC 6376): what can be judged from the mail alone, then the check against its key.

Each check returns, or raises `Invalid`. dkimpy validates the tags, reads the key and does the cryptography.
"""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import dkim
from dkim.util import InvalidTagValueList, parse_tag_value

from mailchute.addresses import ascii_domain
from mailchute_worker.senders.signed_mail import Field, SignedMail

_KEY_TYPES = {b"rsa-sha256": b"rsa", b"ed25519-sha256": b"ed25519"}  # RFC 8301, RFC 8463
_FEWEST_RSA_BITS, _MOST_RSA_BITS = 1024, 8192
_MOST_BYTES, _MOST_SIGNED_FIELDS = 16384, 256
_LONG_BLANK = re.compile(rb"\s{64}")  # dkimpy's patterns backtrack over these
_EXPIRY_GRACE_SECONDS = 300
_FAST_CLOCK_SECONDS = 86400  # a signer in the wrong time zone is still the signer
# A signature covers the lowest field of a name, while readers take the top one (section 8.15).
_READ_FIELDS = (
    b"content-type",
    b"content-transfer-encoding",
    b"content-disposition",
    b"subject",
    b"date",
    b"message-id",
    b"reply-to",
    b"to",
    b"cc",
)


class Invalid(Exception):
    """The message completes the sentence "The DKIM signature of vendor.example ..."."""


class Signature:
    def __init__(self, field: Field, mail: SignedMail) -> None:
        self._field, self._mail = field, mail
        with _invalid_on_error("is malformed"):
            self._tags: dict[bytes, bytes] = parse_tag_value(field[1])
            self.domain = ascii_domain(self._tags[b"d"].decode())
            self.key_name = f"{self._tags[b's'].decode()}._domainkey.{self.domain}"
        self._signed_names = _items(self._tags.get(b"h", b""))

    def check_without_key(self, received_at: datetime) -> None:
        with _invalid_on_error("is malformed"):
            self._check_tags()
            self._check_dates(received_at.timestamp())
            self._check_coverage()
            self._check_body()

    def check_with_key(self, record: bytes) -> None:
        verifier = dkim.DKIM(minkey=_FEWEST_RSA_BITS)
        with _invalid_on_error("has a key in DNS that cannot be used"):
            self._check_key_tags(parse_tag_value(record))
            verifier.pk, verifier.keysize, verifier.ktag, _ = dkim.evaluate_pk(self.key_name, record)
            if verifier.ktag == b"rsa":
                _check_rsa_key(verifier.keysize, verifier.pk["publicExponent"])
        counts = Counter(self._signed_names)
        verifier.headers = [field for name, count in counts.items() for field in self._mail.fields(name)[-count:]]
        with _invalid_on_error("is malformed"):
            # Without bh= dkimpy leaves the body alone. The field itself, which is what was signed, keeps it.
            if not verifier.verify_sig_process(self._without(b"bh"), list(self._signed_names), self._field, None):
                raise Invalid("does not match the header")

    def _without(self, *names: bytes) -> dict[bytes, bytes]:
        return {name: value for name, value in self._tags.items() if name not in names}

    def _check_tags(self) -> None:
        text = self._field[1]
        if len(text) > _MOST_BYTES or len(self._signed_names) > _MOST_SIGNED_FIELDS or _LONG_BLANK.search(text):
            raise Invalid("is too long")
        dkim.validate_signature_fields(self._without(b"t", b"x"))  # it would judge these by today's date
        if self._tags[b"a"] not in _KEY_TYPES:
            raise Invalid("uses SHA-1, which can be forged")
        if b"l" in self._tags:
            raise Invalid("has a length limit (l=), so anyone could add to the mail")

    def _check_dates(self, received: float) -> None:
        if b"x" in self._tags and int(self._tags[b"x"]) < received - _EXPIRY_GRACE_SECONDS:
            raise Invalid("had expired when the mail arrived")
        if int(self._tags.get(b"t", b"0")) > received + _FAST_CLOCK_SECONDS:
            raise Invalid("is dated after the mail arrived")

    def _check_coverage(self) -> None:
        if b"from" not in self._signed_names:
            raise Invalid("does not cover the From header")
        for name in _READ_FIELDS:
            if 0 < self._signed_names.count(name) < len(self._mail.fields(name)):
                raise Invalid(f"does not cover an added {name.decode().title()} header")

    def _check_body(self) -> None:
        relaxed = self._tags.get(b"c", b"").endswith(b"/relaxed")
        if self._mail.body_hash(relaxed=relaxed) != base64.b64decode(self._tags[b"bh"]):
            raise Invalid("does not match the body")

    def _check_key_tags(self, key: dict[bytes, bytes]) -> None:
        """Section 3.6.1."""
        if not key[b"p"]:
            raise Invalid("uses a key that was revoked")
        signer = self._tags.get(b"i", self._tags[b"d"]).rpartition(b"@")[2]
        if (
            key.get(b"k", b"rsa") != _KEY_TYPES[self._tags[b"a"]]
            or b"sha256" not in _items(key.get(b"h", b"sha256"))
            or key.get(b"s", b"*") not in (b"*", b"email")
            or (b"s" in _items(key.get(b"t", b"")) and signer.lower() != self._tags[b"d"].lower())
        ):
            raise Invalid("uses a key that is meant for something else")


def is_key(record: bytes) -> bool:
    """Other TXT records turn up under a key's name, from a wildcard for example."""
    try:
        return b"p" in parse_tag_value(record)
    except InvalidTagValueList:
        return False


def _check_rsa_key(bits: int, exponent: int) -> None:
    if bits < _FEWEST_RSA_BITS:
        raise Invalid(f"uses a key of {bits} bits, which can be forged")
    if bits > _MOST_RSA_BITS or not 3 <= exponent < 1 << 64:  # larger numbers take minutes to compute with
        raise Invalid("has a key in DNS that cannot be used")


def _items(colon_separated: bytes) -> list[bytes]:
    return [item.strip() for item in colon_separated.lower().split(b":")]


@contextmanager
def _invalid_on_error(fault: str) -> Iterator[None]:
    """On malformed input dkimpy raises IndexError, binascii.Error and others besides its own."""
    try:
        yield
    except Invalid:
        raise
    except Exception as error:
        raise Invalid(fault) from error
