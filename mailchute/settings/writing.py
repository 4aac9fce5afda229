"""Writes settings as the TOML that `load_settings` reads back: whole into a private file, or masked for people."""

import json
import re
import tempfile
from pathlib import Path

from mailchute.errors import BadInput
from mailchute.settings.loading import KEYS
from mailchute.settings.model import Settings

MASK = "***"
_OPEN_AWS_KEY = re.compile(r"aws_(\w+_)?(region|profile|file|bundle|arn|disabled)")
# Up to the last @, since people leave one unescaped in a password. libpq and Redis also take passwords in the query.
_URL_PASSWORD = re.compile(r"(?<=://)([^:]*:).*(?=@)", re.DOTALL)
_URL_QUERY = re.compile(r"\?.*", re.DOTALL)


def masked_toml(settings: Settings) -> str:
    return _as_toml({key: _masked(key, value) for key, value in _values(settings).items()})


def write_settings(settings: Settings, path: Path) -> None:
    """Only the file's owner can read it, at any moment, and a reader sees either the old file or the new."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"Cannot write the settings to {path}: it is not a regular file.")
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "config.toml")
            draft.touch(0o600)
            draft.write_text(_as_toml(_values(settings)), "utf-8")
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}") from None


def _values(settings: Settings) -> dict[str, object]:
    values = {key: getattr(settings, key) for key in KEYS}
    values["dns_servers"] = tuple(
        f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in settings.dns_servers
    )
    values |= {name.lower(): value for name, value in sorted(settings.aws.items())}
    return {key: value for key, value in values.items() if value is not None}


def _masked(key: str, value: object) -> object:
    if key.startswith("aws_") and not _OPEN_AWS_KEY.fullmatch(key):
        return MASK
    if isinstance(value, str) and "://" in value:
        if "@" in value.partition("?")[2]:  # either of the two could be part of the password
            return f"{value.partition('://')[0]}://{MASK}"
        return _URL_QUERY.sub(f"?{MASK}", _URL_PASSWORD.sub(rf"\1{MASK}", value))
    return value


def _as_toml(values: dict[str, object]) -> str:
    return "".join(f"{key} = {_literal(value)}\n" for key, value in values.items())


def _literal(value: object) -> str:
    """TOML reads JSON's strings, numbers and lists, but wants DEL escaped too."""
    if isinstance(value, Path):  # its reader may have another working folder, or another home
        value = value.expanduser().absolute()
    return json.dumps(value, default=str, ensure_ascii=False).replace("\x7f", "\\u007f")
