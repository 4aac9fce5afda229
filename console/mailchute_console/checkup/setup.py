"""Checks what is neither a store nor Postfix: private files, the postmaster, the relay and the converter."""

import smtplib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from stat import S_IROTH, S_IXOTH
from urllib.parse import urlsplit

from mailchute.deadline import Question
from mailchute.errors import NotFound, Unavailable
from mailchute.mailboxes.directory import get_mailbox, list_mailboxes
from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute_console.checkup.findings import Check, Finding, failed, ok, skipped, warning
from mailchute_worker.conversion import Converter
from mailchute_worker.conversion.routing import why_not_installed
from mailchute_worker.notices import relay

_RELAY_FIX = (
    "Check that the relay runs, its address and password in MAILCHUTE_SMTP_RELAY_URL, and MAILCHUTE_NOTICE_FROM."
)
_CONVERTER_FIX = "Raise MAILCHUTE_CONVERT_MEMORY_BYTES, or reinstall mailchute. MAILCHUTE_CONVERT=false turns it off."


def setup_checks(stores: Stores) -> list[Check]:
    settings = stores.settings
    return [
        Check("permissions", "The disk", partial(_permissions, settings), "Run as the user who owns these files."),
        Check("postmaster", "The database", partial(_postmaster, stores), "Mend the database first."),
        Check("relay", "The relay", partial(_relay, stores), _RELAY_FIX),
        Check("converter", "The converter", partial(_converter, settings), _CONVERTER_FIX, seconds=60),
    ]


def _permissions(settings: Settings) -> list[Finding]:
    faults, config, folder = [], settings.config_file, settings.embedded_dir
    if config and config.stat().st_mode & S_IROTH and _holds_a_secret(config.read_text("utf-8-sig"), settings):
        faults.append(warning(f"Every user may read the passwords in {config}.", f"Run `chmod o-r {config}`."))
    is_in_use = not (settings.database_url and settings.s3_raw_bucket and settings.s3_document_bucket)
    if is_in_use and all(each.stat().st_mode & S_IXOTH for each in (folder, *folder.parents)):
        faults.append(warning(f"Every user may read the mail in {folder}.", f"Run `chmod o-rwx {folder}`."))
    return faults or [ok("No password or mail is open to every user.")]


def _holds_a_secret(text: str, settings: Settings) -> bool:
    urls = settings.database_url, settings.amqp_url, settings.redis_url, settings.smtp_relay_url
    secrets = [*(urlsplit(url).password for url in urls if url), settings.aws.get("AWS_SECRET_ACCESS_KEY")]
    return any(secret and secret in text for secret in secrets)


def _postmaster(stores: Stores) -> list[Finding]:
    if not (name := stores.settings.postmaster_mailbox):
        return [skipped("Mail to postmaster@ is held, as MAILCHUTE_POSTMASTER_MAILBOX names no mailbox.")]
    try:
        with stores.database.read() as connection:
            return [ok(f"Mail to postmaster@ goes to {get_mailbox(connection, name).name}.")]
    except NotFound:
        fix = f"Run `mailchute mailbox create {name}`, or correct MAILCHUTE_POSTMASTER_MAILBOX."
        return [failed(f"There is no mailbox {name}, so mail to postmaster@ is held.", fix)]


def _without_relay(stores: Stores) -> list[Finding]:
    with suppress(Unavailable):  # the database has a check of its own
        if names := Question("The database", partial(_mailboxes_that_send, stores)).answer():
            who = names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
            return [warning(f"No notice or receipt is sent for {who}.", "Set MAILCHUTE_SMTP_RELAY_URL.")]
    return [skipped("None is set, so no notices or receipts are sent.")]


def _mailboxes_that_send(stores: Stores) -> list[str]:
    with stores.database.read() as connection:
        return [each.name for each in list_mailboxes(connection) if each.notify or each.receipts]


def _relay(stores: Stores) -> Iterable[Finding]:
    return _try_relay(stores.settings) if stores.settings.smtp_relay_url else _without_relay(stores)


def _try_relay(settings: Settings) -> Iterator[Finding]:
    """A mail to nobody goes through TLS, login and MAIL FROM, and ends there."""
    try:
        relay.hand_over(settings, relay.compose(settings, "probe", [], "", ""), relay.own_address(settings), [])
    except smtplib.SMTPRecipientsRefused:
        yield ok(f"{urlsplit(settings.smtp_relay_url or '').hostname} takes mail from {relay.own_address(settings)}.")
    except (OSError, UnicodeError) as error:
        raise Unavailable("The relay", error if isinstance(error, OSError) else "its URL must be ASCII") from error


def _converter(settings: Settings) -> Iterator[Finding]:
    """Docling is looked for but not loaded, which takes seconds and more memory than a Postfix container may have."""
    if not settings.convert:
        yield skipped("MAILCHUTE_CONVERT is off.")
        return
    with closing(Converter(settings)) as converter:
        table = converter.convert(b"invoice,total\n1,10\n", "probe.csv", "text/csv")
    yield ok("A converter process read a table.") if table.rows else failed(str(table.error), _CONVERTER_FIX)
    if missing := why_not_installed("models" if settings.convert_models else "docling"):
        yield failed(missing, "Or unset MAILCHUTE_CONVERT_MODELS.") if settings.convert_models else skipped(missing)
