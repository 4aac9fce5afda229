"""Takes the content out of CMS signed data (RFC 5652, section 5). The signature is not checked.

Only the way to the content is walked, so an odd certificate does no harm, and the thousands of chunks in which
Outlook and OpenSSL stream a large mail are joined in one pass.
"""

import io

_SEQUENCE, _SET, _INTEGER, _OID, _OCTETS, _CHUNKED_OCTETS, _EXPLICIT = 0x30, 0x31, 0x02, 0x06, 0x04, 0x24, 0xA0


def is_detached(data: bytes) -> bool:
    """Whether this is a signature alone."""
    try:
        return _content_start(data) is None
    except (ValueError, IndexError):
        return False


def signed_content(data: bytes) -> bytes:
    if (position := _content_start(data)) is None:
        raise ValueError("no content")
    tag, position, end = _header(data, position)
    if tag == _OCTETS:
        return data[position:end]
    if tag != _CHUNKED_OCTETS:
        raise ValueError("the content is no octet string")
    content = io.BytesIO()
    for _ in range(10_000 + len(data) // 32):  # no encoder's chunks are smaller
        if position == end or (end is None and data.startswith(b"\0\0", position)):
            return content.getvalue()
        start, position = _enter(data, position, _OCTETS), _skip(data, position, _OCTETS)
        content.write(data[start:position])
    raise ValueError("too many chunks")


def _content_start(data: bytes) -> int | None:
    position = _skip(data, _enter(data, 0, _SEQUENCE), _OID)
    position = _enter(data, _enter(data, position, _EXPLICIT), _SEQUENCE)  # SignedData
    position = _skip(data, _skip(data, position, _INTEGER), _SET)  # its version and digest algorithms
    _, start, end = _header(data, position)  # EncapsulatedContentInfo
    position = _skip(data, start, _OID)
    return None if position == end or data[position] == 0 else _enter(data, position, _EXPLICIT)


def _header(data: bytes, position: int) -> tuple[int, int, int | None]:
    """An element's tag, and where its value starts and ends. A streamed one has no known end (X.690, 8.1.3)."""
    tag, length, start = data[position], data[position + 1], position + 2
    if length == 0x80:
        return tag, start, None
    if length > 0x80:
        start += length - 0x80
        length = int.from_bytes(data[position + 2 : start])
    if start + length > len(data):
        raise ValueError("cut short")
    return tag, start, start + length


def _enter(data: bytes, position: int, expected: int) -> int:
    tag, start, _ = _header(data, position)
    if tag != expected:
        raise ValueError("unexpected element")
    return start


def _skip(data: bytes, position: int, expected: int) -> int:
    tag, start, end = _header(data, position)
    if end is None and tag == _SET:
        end = data.index(b"\0\0\x30", start) + 2  # the end-of-contents mark before the next element
    if tag != expected or end is None:
        raise ValueError("unexpected element")
    return end
