"""Writes the configuration of a Postfix that takes mail for mailchute and does nothing else.

The templates are the repository's `postfix/` folder, which the link `templates` brings into the wheel.
"""

import compileall
import contextlib
import re
import sys
from pathlib import Path

import idna
import jinja2

from mailchute.errors import BadInput, BadSetting
from mailchute.settings.model import Settings
from mailchute_handler import pipe

FILES = ("main.cf", "master.cf", "defer_failures")
PIPE_SCRIPT = Path(pipe.__file__).absolute().with_name("pipe_script.py")


def write_postfix_config(settings: Settings, directory: Path) -> list[Path]:
    """Replaces the three files in `directory` and leaves its others, so it may be /etc/postfix."""
    _refuse_what_postfix_would_fail_on(settings)
    files = {directory / name: text for name, text in _render(settings).items()}
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, "utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {error.filename or directory}: {error.strerror}") from None
    return list(files)


def compile_pipe_command() -> None:
    """pip does so, but not in a checkout, where the pipe user may not write."""
    compileall.compile_file(pipe.__file__, quiet=2)


def _refuse_what_postfix_would_fail_on(settings: Settings) -> None:
    if (settings.require_tls or settings.tls_key) and not settings.tls_certificate:
        raise BadSetting(
            "MAILCHUTE_REQUIRE_TLS and MAILCHUTE_TLS_KEY need a certificate. Set MAILCHUTE_TLS_CERTIFICATE."
        )
    if settings.pipe_user in ("root", "postfix") or not re.fullmatch(r"\w[\w.-]*", settings.pipe_user):
        raise BadSetting(
            f"Postfix runs no command as {settings.pipe_user!r}. Set MAILCHUTE_PIPE_USER to a user of mailchute's own."
        )


def _render(settings: Settings) -> dict[str, str]:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"path": _path, "argument": _argument}
    values = {
        "settings": settings,
        "hostname": settings.hostname or settings.domain,
        "domains": _in_both_spellings(settings.domains),
        "socket_dir": _path(settings.socket_dir, "socket_dir"),
        "pipe_command": _pipe_command(settings),
    }
    return {name: templates.get_template(name).render(values) for name in FILES}


def _pipe_command(settings: Settings) -> list[str]:
    # The interpreter's link is not followed: where it lies tells it which virtual environment it is in.
    command = [sys.executable, "-I", "-S", str(PIPE_SCRIPT), f"--socket={settings.socket_dir.absolute()}/pipe.sock"]
    if _argument(sys.executable) != sys.executable:  # pipe(8) undoes no quoting in the first word
        command.insert(0, "/usr/bin/env")
    return [*command, f"--config={settings.config_file.absolute()}"] if settings.config_file else command


def _in_both_spellings(domains: tuple[str, ...]) -> list[str]:
    """Postfix compares domains as written, and under SMTPUTF8 a sender may write either form (RFC 6531 section 3.2)."""
    spellings = list(domains)
    for domain in domains:
        with contextlib.suppress(idna.IDNAError):  # such as a name with an underscore, which has no other form
            spellings.append(idna.decode(domain))
    return list(dict.fromkeys(spellings))


def _path(path: Path, setting: str) -> str:
    if unusable := re.search(r"[\s,:${}]", text := str(path.absolute())):
        raise BadSetting(f"Postfix cannot use a path with {unusable[0]!r} in it. Change MAILCHUTE_{setting.upper()}.")
    return text


def _argument(text: str) -> str:
    """As pipe(8) reads its argv: braces keep spaces, and a dollar sign is doubled."""
    if unusable := re.search(r"[{}\x00-\x1f]", text):
        raise BadSetting(f"Postfix cannot run a command with {unusable[0]!r} in it. Move {text!r} to a plainer path.")
    text = text.replace("$", "$$")
    return f"{{ {text} }}" if " " in text else text
