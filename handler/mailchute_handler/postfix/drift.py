"""Where a Postfix differs from what `postfix config` would write, in the settings that matter.

A Postfix that has other work too routes mail in its own way, so only what every delivery depends on is compared.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mailchute.settings import Settings
from mailchute_handler.postfix import write_postfix_config
from mailchute_handler.postfix.installed import Postfix

# Parameter -> what goes wrong when it differs.
_FOR_TRANSPORT = {
    "pipe": {
        "mailchute_destination_recipient_limit": "mail with several recipients reaches only one",
        "pipe_delivery_status_filter": "a crash of the pipe command bounces accepted mail",
    },
    "lmtp": {
        "lmtp_delivery_status_filter": "a fault in the handler can bounce accepted mail",
        "lmtp_send_xforward_command": "SPF cannot see the client's address",
        "lmtp_line_length_limit": "long lines are broken, which spoils files and signatures",
    },
}
_FOR_EVERY_POSTFIX = {
    "maximal_queue_lifetime": "a long outage bounces accepted mail",
    "message_size_limit": "Postfix and the worker disagree on the largest mail",
}
_FOR_OUR_OWN = {
    "mydestination": "mail for a domain is refused",
    "local_transport": "mail does not reach the handler as the settings say",
    "local_recipient_maps": "mailboxes are refused as unknown users",
    "smtpd_recipient_restrictions": "addresses are not looked up",
    "smtpd_relay_restrictions": "strangers may relay mail",
    "bounce_queue_lifetime": "a long outage drops mail from the null sender",
    "local_header_rewrite_clients": "Postfix adds headers, so a retry looks like new mail",
    "smtpd_forbid_bare_newline": "one mail can be smuggled inside another",
    "smtpd_upstream_proxy_protocol": "the client's address is wrong, or nobody can connect",
}
_FOR_TLS = dict.fromkeys(
    ("smtpd_tls_security_level", "smtpd_tls_cert_file", "smtpd_tls_key_file"), "STARTTLS is not as the settings say"
)
_ROUTES = {"pipe": "mailchute:", "lmtp": "mailchute-lmtp:unix:mailchute/lmtp.sock"}  # as in deploy/postfix
_MAY_HOLD_MORE = ("mydestination", "smtpd_recipient_restrictions")
_PIPE_WORD = re.compile(r"(flags|eol|null_sender|user|--(?!config)[\w-]+)=.*")


@dataclass(frozen=True, slots=True)
class Drift:
    name: str
    found: str
    wanted: str
    harm: str


def is_our_own(parameters: dict[str, str]) -> bool:
    return parameters.get("local_transport", "").startswith("mailchute")


def drifts(postfix: Postfix, settings: Settings) -> Iterator[Drift]:
    service = postfix.service(_ROUTES[settings.transport].partition(":")[0])
    found = postfix.parameters() | _overrides(service, postfix.config_dir)
    wanted, wanted_pipe = _as_we_would_write(settings, postfix.config_dir)
    for name, harm in _what_matters(settings, found).items():
        if not _agrees(name, found.get(name, ""), wanted.get(name, ""), found):
            yield Drift(name, found.get(name, ""), wanted.get(name, ""), harm)
    yield from _route_drifts(found.get("transport_maps", ""), _ROUTES[settings.transport])
    if settings.transport == "pipe":
        yield from _pipe_drifts(service, wanted_pipe)


def files_it_needs(postfix: Postfix, settings: Settings) -> list[Path]:
    """The pipe command's program, its script and its config file."""
    words = postfix.service("mailchute") if settings.transport == "pipe" else []
    found = (re.fullmatch(r"(?:argv=|--config=)?(/\S+)", word) for word in words if "{" not in word)
    has_spaces = any(word.startswith(("{", "argv={")) for word in words)
    return [] if has_spaces else [Path(each[1].replace("$$", "$")) for each in found if each]


def _what_matters(settings: Settings, found: dict[str, str]) -> dict[str, str]:
    own = _FOR_OUR_OWN | (_FOR_TLS if settings.tls_certificate else {})
    return _FOR_TRANSPORT[settings.transport] | _FOR_EVERY_POSTFIX | (own if is_our_own(found) else {})


def _agrees(name: str, found: str, wanted: str, parameters: dict[str, str]) -> bool:
    if name == "message_size_limit" and not is_our_own(parameters):
        return found.isdigit() and not 0 < int(found) < int(wanted)  # 0 is no limit
    found_words, wanted_words = (re.findall(r"[^\s,]+", value) for value in (found, wanted))
    return set(wanted_words) <= set(found_words) if name in _MAY_HOLD_MORE else found_words == wanted_words


def _route_drifts(transport_maps: str, wanted: str) -> Iterator[Drift]:
    """Only an inline table shows its routes."""
    for route in re.finditer(r"(?<==)mailchute[\w-]*:[^\s,}]*", transport_maps):
        if route[0].partition(":")[0] != wanted.partition(":")[0]:
            mended = transport_maps.replace(f"={route[0]}", f"={wanted}")
            yield Drift("transport_maps", transport_maps, mended, _FOR_OUR_OWN["local_transport"])


def _pipe_drifts(found: list[str], wanted: list[str]) -> Iterator[Drift]:
    for word in filter(_PIPE_WORD.fullmatch, wanted):
        if word not in found:
            name = word.partition("=")[0]
            instead = next((each for each in found if each.startswith(f"{name}=")), "")
            yield Drift("master.cf's pipe command", instead, word, "mail is altered or does not reach the handler")


def _overrides(service: list[str], config_dir: Path) -> dict[str, str]:
    options = (service[at + 1].partition("=") for at, word in enumerate(service[:-1]) if word == "-o")
    return {name: value.replace("$config_directory", str(config_dir)) for name, _, value in options}


def _as_we_would_write(settings: Settings, config_dir: Path) -> tuple[dict[str, str], list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for path in write_postfix_config(settings, Path(folder)):
            os.utime(path, (0, 0))  # postconf waits while a file is new
        ideal = Postfix(Path(folder))
        parameters = {name: value.replace(folder, str(config_dir)) for name, value in ideal.parameters().items()}
        return parameters, ideal.service("mailchute")
