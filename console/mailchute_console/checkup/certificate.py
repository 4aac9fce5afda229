"""Checks the certificate for STARTTLS: its dates, its name and its key."""

import os
import ssl
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

from asn1crypto import pem, x509

from mailchute import clock
from mailchute.settings import Settings
from mailchute_console.checkup.findings import Check, Finding, failed, ok, skipped, warning
from mailchute_handler.postfix.drift import is_our_own
from mailchute_handler.postfix.installed import Postfix

_SOON = timedelta(days=14)
_SET_BOTH = "Set MAILCHUTE_TLS_CERTIFICATE to a PEM certificate chain, and MAILCHUTE_TLS_KEY to its unencrypted key."
_RENEW = "Renew it, then run `postfix reload`."


def certificate_check(settings: Settings) -> Check:
    return Check("certificate", "The certificate", partial(_certificate, settings), _SET_BOTH)


def _certificate(settings: Settings) -> list[Finding]:
    postfix, path = Postfix(settings.postfix_config_dir), settings.tls_certificate
    if not postfix.serves_mailchute and not (path and os.access(path, os.F_OK)):
        return [skipped("Only Postfix needs one.")]
    if path is None:
        if not is_our_own(postfix.parameters()):
            return [skipped("This Postfix has other work too, and its own TLS settings.")]
        return [warning("STARTTLS is off, so mail arrives unencrypted.", _SET_BOTH)]
    try:
        certificate = _first_certificate(path.read_bytes())
    except PermissionError:
        return [skipped(f"This user may not read {path}. Root can check it.")]
    except ValueError:
        return [failed(f"{path} holds no PEM certificate.", _SET_BOTH)]
    return [_dates(certificate), *_name(certificate, settings.hostname), _key(path, settings.tls_key or path)]


def _first_certificate(content: bytes) -> x509.Certificate:
    for kind, _, der in pem.unarmor(content, multiple=True):
        if kind == "CERTIFICATE":
            return x509.Certificate.load(der)
    raise ValueError


def _dates(certificate: x509.Certificate) -> Finding:
    start, end, now = certificate.not_valid_before, certificate.not_valid_after, clock.now()
    if now < start:
        return failed(f"It is not valid until {clock.stamp(start)}.", "Check this machine's clock.")
    if end < now:
        return failed(f"It expired on {end:%Y-%m-%d}.", _RENEW)
    detail = f"It is valid until {end:%Y-%m-%d}."
    return warning(detail, _RENEW) if end - now < _SOON else ok(detail)


def _name(certificate: x509.Certificate, hostname: str | None) -> Iterator[Finding]:
    if hostname and not certificate.is_valid_domain_ip(hostname):
        fix = "Get one for the name in the MX record, and set MAILCHUTE_HOSTNAME to that name."
        yield warning(f"It is not made out to {hostname}, so senders that verify it will hold their mail.", fix)


def _key(certificate: Path, key: Path) -> Finding:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except PermissionError:
        return skipped(f"This user may not read its key, {key}. Root can check it.")
    except OSError as error:
        cause = "it is another key, encrypted, or no key" if isinstance(error, ssl.SSLError) else error.strerror
        return failed(f"{key} does not serve as its key: {cause}.", _SET_BOTH)
    return ok(f"{key} is its key.")
