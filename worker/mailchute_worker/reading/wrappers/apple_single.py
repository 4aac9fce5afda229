"""Takes the file out of AppleSingle, which packs it together with its Mac resources (RFC 1740, appendix A)."""

import struct

_DATA_FORK = 1


def data_fork(content: bytes) -> bytes:
    count = int.from_bytes(content[24:26])
    for entry, offset, length in struct.iter_unpack(">III", content[26 : 26 + 12 * count]):
        if entry == _DATA_FORK and offset + length <= len(content):
            return content[offset : offset + length]
    raise ValueError("no data fork")
