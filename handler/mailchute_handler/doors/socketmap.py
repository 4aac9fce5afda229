"""Answers Postfix's question at RCPT: socketmap_table(5) as the protocol, access(5) as the answers."""

import socket
from io import BufferedReader

from mailchute_handler.address_book import AddressBook, Answer

_REPLIES = {Answer.ACCEPT: "OK OK", Answer.NOT_KNOWN_NOW: "TEMP the database is unavailable"}
_MOST_DIGITS = 5


def answer_lookups(book: AddressBook, client: socket.socket) -> None:
    with client.makefile("rb") as stream:
        while True:
            _table, _, recipient = _read_netstring(stream).decode(errors="replace").partition(" ")
            answer = book.answer(recipient)
            reply = _REPLIES.get(answer, f"OK {answer}").encode()
            client.sendall(b"%d:%b," % (len(reply), reply))


def _read_netstring(stream: BufferedReader) -> bytes:
    length = b""
    while (character := stream.read(1)).isdigit() and len(length) < _MOST_DIGITS:
        length += character
    if character != b":" or not length or not (text := stream.read(int(length) + 1)).endswith(b","):
        raise EOFError
    return text[:-1]
