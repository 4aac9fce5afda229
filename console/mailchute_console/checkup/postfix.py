"""Checks the way from the SMTP port to the handler, on a machine whose Postfix delivers to mailchute."""

import os
import socket
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mailchute.deadline import PATIENCE_SECONDS
from mailchute.errors import Unavailable
from mailchute.settings import Settings
from mailchute.settings.model import LOCAL_DOMAIN
from mailchute_console.checkup.findings import Check, Finding, failed, ok, skipped, warning
from mailchute_console.checkup.permissions import obstacle
from mailchute_handler.postfix.drift import drifts, files_it_needs, is_our_own
from mailchute_handler.postfix.installed import Postfix

_START_HANDLER = "Start `mailchute handler` with this MAILCHUTE_SOCKET_DIR, or restart it if it hangs."
_START_POSTFIX = "Run `postfix start`, or restart it if it hangs. Its log and `postfix check` tell why it stopped."


def postfix_checks(settings: Settings) -> list[Check]:
    postfix = Postfix(settings.postfix_config_dir.absolute())
    rewrite = f"Run `mailchute postfix config {postfix.config_dir}`, then `postfix reload`."
    if not postfix.serves_mailchute:
        return [Check("postfix", "Postfix", partial(_without_postfix, settings, rewrite), rewrite)]
    return [
        Check("postfix", "Postfix", partial(_smtp, settings), _START_POSTFIX),
        Check("postfix settings", "Postfix", partial(_settings, postfix, settings, rewrite), rewrite),
        Check("handler", "The handler", partial(_handler, settings), _START_HANDLER),
        Check("postfix access", "Postfix", partial(_access, postfix, settings), rewrite),
    ]


def _without_postfix(settings: Settings, rewrite: str) -> Iterator[Finding]:
    if os.access(settings.socket_dir / "lookup.sock", os.F_OK):
        detail = f"A handler runs here, but the Postfix in {settings.postfix_config_dir} does not deliver to it."
        yield warning(detail, f"{rewrite} If Postfix lives elsewhere, set MAILCHUTE_POSTFIX_CONFIG_DIR.")
    else:
        yield skipped("No Postfix on this machine delivers to mailchute.")


def _smtp(settings: Settings) -> Iterator[Finding]:
    host, _, port = settings.smtp_listen.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]") or "localhost", port), PATIENCE_SECONDS) as smtp:
            if settings.proxy_protocol:
                smtp.sendall(b"PROXY TCP4 127.0.0.1 127.0.0.1 1 25\r\n")
            greeting = smtp.recv(512).decode(errors="replace").strip()
            smtp.sendall(b"QUIT\r\n")
    except OSError as error:
        raise Unavailable(f"Postfix on {settings.smtp_listen}", error) from error
    detail = f"Postfix on {settings.smtp_listen} greets with: {greeting or 'nothing'}"
    yield ok(detail) if greeting.startswith("220") else failed(detail, _START_POSTFIX)
    if settings.domain == LOCAL_DOMAIN:
        yield warning(f"Nobody outside can mail to {LOCAL_DOMAIN}.", "Set MAILCHUTE_DOMAIN.")


def _settings(postfix: Postfix, settings: Settings, rewrite: str) -> list[Finding]:
    fix = rewrite if is_our_own(postfix.parameters()) else f"Set it in {postfix.config_dir}, then `postfix reload`."
    return [
        failed(f"{drift.name} has '{drift.found}' in place of '{drift.wanted}', so {drift.harm}.", fix)
        for drift in drifts(postfix, settings)
    ] or [ok(f"What matters in {postfix.config_dir} agrees with the settings.")]


def _handler(settings: Settings) -> Iterator[Finding]:
    with socket.socket(socket.AF_UNIX) as lookup:
        lookup.settimeout(PATIENCE_SECONDS)
        try:
            lookup.connect(str(settings.socket_dir / "lookup.sock"))
            lookup.sendall(b"20:recipient postmaster,")
            answer = lookup.recv(512)
        except PermissionError:
            yield skipped(f"This user may not enter {settings.socket_dir}. Root can check it.")
            return
        except OSError as error:
            raise Unavailable(f"The handler in {settings.socket_dir}", error) from error
    is_right = answer == b"5:OK OK,"
    yield ok("The handler answers look-ups.") if is_right else failed("The handler gave no answer.", _START_HANDLER)


def _access(postfix: Postfix, settings: Settings) -> list[Finding]:
    daemons, folder = postfix.parameters()["mail_owner"], settings.socket_dir.absolute()
    deliverer = settings.pipe_user if settings.transport == "pipe" else daemons
    needs = [(daemons, folder / "lookup.sock", os.W_OK), (deliverer, folder / f"{settings.transport}.sock", os.W_OK)]
    needs += [(settings.pipe_user, path, os.R_OK) for path in files_it_needs(postfix, settings)]
    faults = (_fault_in_access(user, path, need, other_groups=user == daemons) for user, path, need in needs)
    return list(dict.fromkeys(filter(None, faults))) or [ok("Postfix may use the handler's sockets and its command.")]


def _fault_in_access(user: str, path: Path, need: int, *, other_groups: bool) -> Finding | None:
    try:
        closed = obstacle(user, path, need, other_groups=other_groups)
    except KeyError:
        return failed(f"There is no user {user}.", f"Run `useradd --system {user}`, or set MAILCHUTE_PIPE_USER.")
    except PermissionError:
        return skipped(f"This user may not look into {path.parent}. Root can check it.")
    except FileNotFoundError:
        fix = _START_HANDLER if path.suffix == ".sock" else "Restore it, or correct the path in master.cf."
        return failed(f"{path} does not exist.", fix)
    fix = f"Change the owner, group or mode of {closed}."
    if path.suffix == ".sock":
        fix = f"Give {path.parent} to the pipe user and group postfix, mode 2750. Run the handler as that user."
    return failed(f"The user {user} cannot use {path}, as {closed} is closed to it.", fix) if closed else None
