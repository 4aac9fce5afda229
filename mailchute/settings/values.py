"""The kinds of value that settings take, as people type them."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from mailchute.addresses import ascii_domain
from mailchute.text import parse_byte_size


def _split_at_commas(value: object) -> object:
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


def _host_and_port(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_bare_ipv6 = value.count(":") > 1 and not value.startswith("[")
    server = urlsplit(f"//[{value}]" if is_bare_ipv6 else f"//{value}")
    return str(ip_address(server.hostname or "")), server.port or 53


def url_of(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            _ = parts.port if "," not in parts.netloc else None  # libpq takes a list of hosts
        except ValueError:
            raise ValueError("is not a valid URL; percent-encode special characters in a password") from None
        if parts.scheme not in schemes or "://" not in url:
            raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        return url

    return AfterValidator(check)


Bytes = Annotated[
    int, BeforeValidator(lambda size: parse_byte_size(size) if isinstance(size, str) else size), Field(gt=0)
]
CommaSeparated = BeforeValidator(_split_at_commas)
Domain = Annotated[str, AfterValidator(ascii_domain)]
HostAndPort = Annotated[tuple[str, int], BeforeValidator(_host_and_port)]
Port = Annotated[int, Field(ge=0, le=65535)]
