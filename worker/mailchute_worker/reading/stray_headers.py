"""Finds MIME headers that an empty line has pushed into the body.

Postfix ends the headers before the first line that is no field, and scripts write one empty line too many. Such a
block says only how to read the body. It never says who wrote the mail.
"""

import re

from mailchute_worker.reading.header_block import HeaderBlock

_LONGEST_BLOCK, _SAMPLE = 1 << 17, 4096
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]{0,8}+(?!--)")
_BLOCK_END = re.compile(rb"\n(?:\r?\n|(?=--))")
_FIELDS = frozenset({"subject", "content-type", "content-transfer-encoding"})
_BOUNDARY = re.compile(rb'boundary\s*=\s*(?:"([^"]{1,200})"|([^\s;]{1,200}))', re.IGNORECASE)
_BORNE_OUT_BY = {
    b"base64": re.compile(rb"\A\s*[A-Za-z0-9+/]{40}"),
    b"quoted-printable": re.compile(rb"=(?:[0-9A-F]{2}|\r?\n)"),
    b"text/html": re.compile(rb"\A\s*<[!a-zA-Z]"),
    b"message/rfc822": re.compile(rb"\A[\w-]+:"),
}


def stray_block(raw: bytes, own: HeaderBlock) -> HeaderBlock | None:
    """The block that starts the body, unless the mail only quotes it."""
    lead_in = _LEAD_IN.match(raw, own.body_start)
    if not lead_in or not (end := _BLOCK_END.search(raw, lead_in.end(), lead_in.end() + _LONGEST_BLOCK)):
        return None
    stray = HeaderBlock(b"\n" + raw[lead_in.end() : end.start()], end.end(), regular=False)
    fields = stray.fields(_FIELDS)
    if "content-type" not in fields or ("subject" in fields and "subject" in own.fields(_FIELDS)):
        return None  # a second subject is that of another mail
    declared = b" ".join([fields["content-type"][0], *fields.get("content-transfer-encoding", [])])
    return stray if _is_borne_out(declared, raw[end.end() : end.end() + _SAMPLE]) else None


def _is_borne_out(declared: bytes, body: bytes) -> bool:
    """After quoted headers comes prose. After real ones comes what they declare."""
    if boundary := _BOUNDARY.search(declared):
        return b"\n--" + (boundary[1] or boundary[2]) in b"\n" + body
    return any(word in declared.lower() and sign.search(body) for word, sign in _BORNE_OUT_BY.items())
