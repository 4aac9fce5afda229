"""The other end of the pipe command: two lengths on a line, its arguments, the mail; then one answer."""

import socket

from mailchute.errors import BadInput
from mailchute_handler.accept import piped_envelope, require_mail
from mailchute_handler.intake import Intake
from mailchute_handler.pipe import parse_options


def take_piped_mail(intake: Intake, client: socket.socket) -> None:
    with client.makefile("rb") as stream:
        if not (lengths := stream.readline(64).split()):
            return
        arguments_size, size = map(int, lengths)
        arguments = stream.read(arguments_size).decode(errors="surrogateescape").split("\0")
        with intake.room_for(size):
            content = stream.read(size)
            if len(content) < size:
                raise EOFError
            try:
                require_mail(content)
                answer = intake.answer(content, piped_envelope(parse_options(arguments)))
            except BadInput as error:
                answer = f"4.6.0 {error}"
            client.sendall(answer.encode())
