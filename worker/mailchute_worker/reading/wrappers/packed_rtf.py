"""Unpacks Outlook's compressed RTF (MS-OXRTFCP). compressed-rtf would too, but it cannot be stopped at a size."""

import struct
import zlib

from compressed_rtf.compressed_rtf import INIT_DICT

_HEADER = struct.Struct("<II4sI")
_RING = 4096
_PADDING = 16  # of line ends and NULs, which the stated size may leave out
_FLAGS = [[bool(byte >> bit & 1) for bit in range(8)] for byte in range(256)]


def stated_size(packed: bytes) -> int:
    return int.from_bytes(packed[4:8], "little")


def unpack(packed: bytes) -> bytes:
    """Raises ValueError if it is damaged, or goes on past its stated size."""
    if len(packed) < _HEADER.size:
        raise ValueError("the header is cut short")
    length, size, method, checksum = _HEADER.unpack_from(packed)
    data = packed[_HEADER.size : length + 4]
    if method == b"MELA":  # not compressed
        return _at_most(data, size)
    if method != b"LZFu" or checksum != zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF:  # zlib's, less its inversions
        raise ValueError("the checksum is wrong")
    try:
        return _at_most(_expand(data, size), size)
    except IndexError:
        raise ValueError("the data is cut short") from None


def _at_most(rtf: bytes, size: int) -> bytes:
    if rtf[size:].strip(b"\0\r\n"):
        raise ValueError("the data is longer than stated")
    return rtf[:size]


def _expand(data: bytes, size: int) -> bytes:
    """The format's ring of 4,096 bytes is the end of the output, which starts with a blank ring and stock phrases."""
    output, at = bytearray(_RING) + INIT_DICT, 0
    start = len(output)
    while len(output) <= start + size + _PADDING:
        flags, at = _FLAGS[data[at]], at + 1
        for is_reference in flags:
            if not is_reference:
                output.append(data[at])
                at += 1
                continue
            offset, length = divmod(data[at] << 8 | data[at + 1], 16)
            if not (back := (len(output) - offset) % _RING):  # the end mark
                return bytes(output[start:])
            source, length, at = len(output) - back, length + 2, at + 2
            output += output[source : source + length] if back >= length else (output[source:] * length)[:length]
    return bytes(output[start:])
