"""`mailchute-pipe`, the command in master.cf. It hands one mail to the resident handler and exits with the answer.

Postfix starts it once for each mail, so it imports only what is built into the interpreter, and runs under
`python -I -S`. Whatever goes wrong, it prints one `4.x.x` line and exits 75: any other failure would bounce the mail.
"""

import _socket
import posix
import sys

DEFERRED = 75  # EX_TEMPFAIL
DEADLINE_SECONDS = 600  # at 1000, Postfix kills the command
DEFAULT_SOCKET_DIR = "/run/mailchute"
REQUIRED = ("sender", "recipient", "client-address")
OPTIONAL = ("client-helo", "queue-id", "socket", "config")
USAGE = (
    "usage: mailchute-pipe --sender=S --recipient=R --client-address=IP "
    "[--client-helo=NAME] [--queue-id=ID] [--socket=PATH] [--config=FILE] < MAIL"
)
_EXITING = 0x4  # PF_EXITING, among the flags in /proc/PID/stat


class Deferral(Exception):
    """The message is the cause, for Postfix's log."""


def main() -> None:
    try:
        answer = USAGE if sys.argv[1:] == ["--help"] else _deliver(sys.argv[1:])
    except BaseException as error:
        answer = f"4.3.0 {error if isinstance(error, Deferral) else repr(error)}"
    exit_with(answer)


def exit_with(answer: str) -> None:
    try:
        posix.write(1, " ".join(answer.split()).encode("ascii", "backslashreplace") + b"\n")
    finally:
        posix._exit(0 if answer.startswith(("2.", "usage")) else DEFERRED)


def parse_options(arguments: list[str]) -> dict[str, str]:
    options, rest = {}, iter(arguments)
    for argument in rest:
        name, equals, value = argument.removeprefix("--").partition("=")
        if not argument.startswith("--") or name not in REQUIRED + OPTIONAL:
            raise Deferral(f"unknown argument {argument}; {USAGE}")
        options[name] = value if equals else next(rest, "")
    for name in REQUIRED:
        if name not in options:
            raise Deferral(f"--{name}= is missing; {USAGE}")
    return options


def read_whole_mail() -> bytes:
    """A writer that dies gives a clean end of input too, so this makes sure that Postfix is still there."""
    import select

    content = sys.stdin.buffer.read()
    # In this order: a dying parent is flagged before its files close, and has closed them all once it is gone.
    parent_is_dying = _parent_is_dying()
    listener = select.poll()
    listener.register(1, select.POLLERR)
    if parent_is_dying or listener.poll(0):
        raise Deferral("the process that wrote the mail is gone, so the mail may be cut short")
    return content


def _deliver(arguments: list[str]) -> str:
    options = parse_options(arguments)
    config = options.get("config") or _variable("MAILCHUTE_CONFIG")
    folder = _variable("MAILCHUTE_SOCKET_DIR") or ("" if config else DEFAULT_SOCKET_DIR)
    path = options.get("socket") or (folder and f"{folder}/pipe.sock")
    handler = _socket.socket(_socket.AF_UNIX)
    try:
        handler.connect(path or "/")
    except OSError as error:
        if not config:
            raise Deferral(f"no handler at {path} ({error.strerror}); start `mailchute handler`") from None
        own_process = ["-I", "-m", "mailchute_handler.own_process", *arguments, f"--config={config}"]
        posix.execv(sys.executable, [sys.executable, *own_process])
    return _ask(handler, "\0".join(arguments).encode(errors="surrogateescape"), read_whole_mail())


def _ask(handler: _socket.socket, arguments: bytes, content: bytes) -> str:
    handler.settimeout(DEADLINE_SECONDS)
    handler.sendall(b"%d %d\n%b" % (len(arguments), len(content), arguments))
    if content:
        handler.sendall(content)
    return handler.recv(4096).decode() or "4.3.0 the handler stopped before it answered"


def _parent_is_dying() -> bool:
    try:
        status = posix.read(posix.open(f"/proc/{posix.getppid()}/stat", posix.O_RDONLY), 1024)
    except OSError:
        return False
    return bool(int(status.rpartition(b")")[2].split()[6]) & _EXITING)


def _variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode(errors="surrogateescape")
