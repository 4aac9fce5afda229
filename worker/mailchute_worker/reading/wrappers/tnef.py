"""Opens winmail.dat (MS-OXTNEF): a row of attributes, some of which hold lists of MAPI properties.

A damaged file gives the attachments that are whole, and says that it is damaged. Only LimitExceeded is raised.
"""

from contextlib import suppress

from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.contents import Contents
from mailchute_worker.reading.wrappers import mapi
from mailchute_worker.reading.wrappers.rich_body import add_rich_body

_NEW_ATTACHMENT, _MESSAGE_PROPERTIES, _ATTACHMENT_PROPERTIES, _CODE_PAGE = 0x9002, 0x9003, 0x9005, 0x9007
_AS_PROPERTY = {0x800C: mapi.BODY, 0x800F: mapi.DATA, 0x8010: mapi.SHORT_NAME, _CODE_PAGE: mapi.MESSAGE_CODE_PAGE}
_ATTACHMENT_LEVEL = 2
_SMALLEST_ATTRIBUTE = 11
_MULTIPLE = 0x1000
_VARIABLE = {mapi.OBJECT, mapi.ANSI, mapi.UNICODE, mapi.BINARY}
_FIXED_SIZES = {1: 4, 2: 4, 3: 4, 4: 4, 5: 8, 6: 8, 7: 8, 0x0A: 4, 0x0B: 4, 0x14: 8, 0x40: 8, 0x48: 16}


class _Damaged(Exception):
    pass


class _Cursor:
    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def take(self, size: int) -> memoryview:
        if size > len(self.rest):
            raise _Damaged
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def counted(self) -> memoryview:
        """A value with its length before it, padded to four bytes."""
        value = self.take(self.number())
        self.rest = self.rest[-len(value) % 4 :]
        return value


def open_tnef(content: bytes, budget: Budget) -> Contents:
    records: list[mapi.Properties] = [{}]  # the message's, then each attachment's
    cursor = _Cursor(memoryview(content)[6:])  # past the signature and the key
    damaged = len(cursor.rest) < _SMALLEST_ATTRIBUTE
    try:
        while len(cursor.rest) >= _SMALLEST_ATTRIBUTE:  # gateways leave a line end behind
            _read_attribute(cursor, records, budget)
    except _Damaged:
        damaged = True
    message, *attached = records
    charset = mapi.charset_of(mapi.number(message, mapi.MESSAGE_CODE_PAGE))
    whole = [mapi.attachment_of(each, charset) for each in attached if mapi.DATA in each or not damaged]
    contents = mapi.contents_of(message, whole, charset)
    contents.damaged = damaged
    if mapi.PACKED_RTF in message:
        add_rich_body(contents, message[mapi.PACKED_RTF][1], budget)
    return contents


def _read_attribute(cursor: _Cursor, records: list[mapi.Properties], budget: Budget) -> None:
    budget.spend_records(1)
    level, name, _ = cursor.number(1), cursor.number(2), cursor.number(2)
    if level not in (1, _ATTACHMENT_LEVEL):
        raise _Damaged
    value = cursor.take(cursor.number())
    cursor.rest = cursor.rest[2:]  # the checksum, which some senders get wrong
    second_file = _AS_PROPERTY.get(name) == mapi.DATA and mapi.DATA in records[-1]
    if name == _NEW_ATTACHMENT or (level == _ATTACHMENT_LEVEL and (len(records) == 1 or second_file)):
        records.append({})
    properties = records[-1 if level == _ATTACHMENT_LEVEL else 0]
    if name in _AS_PROPERTY:
        properties[_AS_PROPERTY[name]] = mapi.BINARY, bytes(value)
    elif name == _ATTACHMENT_PROPERTIES:
        _read_attachment_properties(_Cursor(value), properties, budget)
    elif name == _MESSAGE_PROPERTIES:
        with suppress(_Damaged):  # no file is lost with them
            _read_properties(_Cursor(value), properties, budget)


def _read_attachment_properties(cursor: _Cursor, properties: mapi.Properties, budget: Budget) -> None:
    try:
        _read_properties(cursor, properties, budget)
    except _Damaged:
        properties.setdefault(mapi.DATA, (mapi.BINARY, b""))  # listed as empty, and the next attachment is still read


def _read_properties(cursor: _Cursor, properties: mapi.Properties, budget: Budget) -> None:
    for _ in range(cursor.number()):
        kind, name = cursor.number(2), cursor.number(2)
        if name >= 0x8000:
            _skip_own_name(cursor)
        count = cursor.number() if kind & _MULTIPLE or kind in _VARIABLE else 1
        if count > len(cursor.rest):
            raise _Damaged
        budget.spend_records(max(count, 1))
        for _ in range(count):
            properties[name] = kind, _read_value(cursor, kind & ~_MULTIPLE)


def _skip_own_name(cursor: _Cursor) -> None:
    """A named property carries a GUID, then a number or a string."""
    cursor.take(16)
    if cursor.number():
        cursor.counted()
    else:
        cursor.number()


def _read_value(cursor: _Cursor, kind: int) -> bytes:
    if kind in _VARIABLE:
        return bytes(cursor.counted()[16 if kind == mapi.OBJECT else 0 :])  # an object starts with its interface's id
    if kind not in _FIXED_SIZES:
        raise _Damaged
    return bytes(cursor.take(_FIXED_SIZES[kind]))
