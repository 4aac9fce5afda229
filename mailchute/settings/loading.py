"""Reads the settings. A variable wins over the file, and an empty variable counts as unset."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mailchute.errors import BadSetting, first_complaint
from mailchute.settings.model import Settings

PREFIX = "MAILCHUTE_"
SYSTEM_CONFIG = Path("/etc/mailchute/config.toml")
KEYS = tuple(name for name in Settings.model_fields if name not in ("aws", "config_file"))
# Kubernetes makes such variables for every Service whose name starts with "mailchute".
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)|_PORT=(tcp|udp)://")


def load_settings(config: Path | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    path = config or _default_config(environ)
    from_file = _read_file(path) if path else {}
    from_variables = _read_variables(environ)
    values = from_file | from_variables
    aws = {key.upper(): str(values.pop(key)) for key in list(values) if key.startswith("aws_")}
    try:
        return Settings.model_validate({**values, "aws": aws, "config_file": path and path.absolute()})
    except ValidationError as error:
        key, complaint = first_complaint(error)
        source = PREFIX + key.upper() if key in from_variables else f"{key} in {path}"
        raise BadSetting(f"Bad setting {source}: {complaint}" if key else f"Bad settings: {complaint}") from None


def _default_config(environ: Mapping[str, str]) -> Path | None:
    if named := environ.get("MAILCHUTE_CONFIG"):
        return Path(named)
    try:
        SYSTEM_CONFIG.lstat()
    except FileNotFoundError:
        return None
    except OSError:
        pass  # It may exist behind a closed folder. Reading it will say so.
    return SYSTEM_CONFIG


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise BadSetting(f"Cannot read the config file {path}: {error.strerror}") from None
    except ValueError as error:
        raise BadSetting(f"The config file {path} is not valid TOML in UTF-8: {error}") from None
    for key in values:
        if key not in KEYS and not key.startswith("aws_"):
            raise _unknown(key, KEYS, where=f" in {path}")
    return values


def _read_variables(environ: Mapping[str, str]) -> dict[str, str]:
    keys = {PREFIX + key.upper(): key for key in KEYS}
    values = {"domain": domain} if (domain := environ.get("EMAIL_DOC_INGESTION_DOMAIN")) else {}
    for name, value in environ.items():
        if not value or name == "MAILCHUTE_CONFIG" or _SERVICE_LINK.search(f"{name}={value}"):
            continue
        if name in keys:
            values[keys[name]] = value.strip()
        elif name.startswith("AWS_"):
            values[name.lower()] = value
        elif name.startswith(PREFIX):
            raise _unknown(name, tuple(keys))
    return values


def _unknown(name: str, known: tuple[str, ...], where: str = "") -> BadSetting:
    likely = difflib.get_close_matches(name, known, n=1)
    return BadSetting(f"Unknown setting {name}{where}." + (f" Did you mean {likely[0]}?" if likely else ""))
