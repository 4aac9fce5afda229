"""Makes DKIM keys and really signs mail, with dkimpy's own canonicalisation.

signer = Signer("vendor.example").publish(dns_server)
signed = signer.sign(raw)
"""

import base64
import hashlib
from functools import cache

import dkim
import nacl.signing
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from dkim.canonicalization import CanonicalizationPolicy

SIGNED_HEADERS = ("from", "to", "subject", "date", "message-id", "mime-version", "content-type")


class Signer:
    """The same arguments give the same key throughout a run."""

    def __init__(self, domain, selector="mail", key_type="rsa", bits=2048):
        self.domain, self.selector, self.key_type = domain, selector, key_type
        self._private_key, self.public_key = _key_pair(domain, selector, key_type, bits)
        self.key_name = f"{selector}._domainkey.{domain}"
        self.record = f"v=DKIM1; k={key_type}; p={self.public_key}"

    def publish(self, dns_server):
        dns_server.set(self.key_name, "TXT", self.record)
        return self

    def sign(self, raw, *, canonical="relaxed/relaxed", headers=SIGNED_HEADERS, digest="sha256", **more_tags):
        """The mail with a signature on top. Further tags, such as `l=10` or `x=...`, are signed as given."""
        signer = dkim.DKIM(raw, signature_algorithm=f"{self.key_type}-{digest}".encode())
        signer.hasher = getattr(hashlib, digest)
        policy = CanonicalizationPolicy.from_c_value(canonical.encode())
        body_hash = signer.hasher(policy.canonicalize_body(signer.body)[: more_tags.get("l")]).digest()
        tags = {"v": 1, "a": f"{self.key_type}-{digest}", "c": canonical, "d": self.domain, "s": self.selector}
        tags |= {**more_tags, "h": " : ".join(headers), "bh": base64.b64encode(body_hash).decode(), "b": "0" * 60}
        fields = [(name.encode(), str(value).encode()) for name, value in tags.items()]
        names = [name.lower().encode() for name in headers]
        field = b"DKIM-Signature: " + signer.gen_header(fields, names, policy, b"DKIM-Signature", self._private_key)
        uses_crlf = raw[: raw.find(b"\n")].endswith(b"\r")
        return (field if uses_crlf else field.replace(b"\r\n", b"\n")) + raw


@cache
def _key_pair(domain, selector, key_type, bits):
    if key_type == "ed25519":
        key = nacl.signing.SigningKey.generate()
        return key, base64.b64encode(bytes(key.verify_key)).decode()
    numbers = _rsa_numbers(bits)
    public = numbers.public_numbers.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    private = {
        "modulus": numbers.public_numbers.n,
        "prime1": numbers.p,
        "prime2": numbers.q,
        "exponent1": numbers.dmp1,
        "exponent2": numbers.dmq1,
        "coefficient": numbers.iqmp,
    }
    return private, base64.b64encode(public).decode()


def _rsa_numbers(bits):
    if bits >= 1024:
        return rsa.generate_private_key(65537, bits).private_numbers()
    # cryptography refuses to make a weak key, so two known primes make one of 648 bits.
    p, q = 2**521 - 1, 2**127 - 1
    d = pow(65537, -1, (p - 1) * (q - 1))
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), rsa.RSAPublicNumbers(65537, p * q))
