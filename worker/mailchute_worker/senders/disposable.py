"""Domains that hand out throwaway addresses: the packaged list, plus the operator's file as it is right now."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path

from mailchute.addresses import ascii_domain
from mailchute.errors import BadSetting
from mailchute.logs import log
from mailchute.settings import Settings

DEFAULT_FILE = Path("/etc/config/disposable_domains.txt")
_COMMENT = re.compile(r"#.*|(?:^|\s)//.*|^\s*;.*")
_ENTRY = re.compile(r"[^,;\t]+")


class DisposableDomains:
    def __init__(self, settings: Settings) -> None:
        self._is_optional = settings.disposable_domains_file is None
        self._file = (settings.disposable_domains_file or DEFAULT_FILE).expanduser()
        self._lock = threading.Lock()
        self._version = self._version_on_disk()
        self._listed = self._read()

    def __contains__(self, domain: str) -> bool:
        """True for a listed domain and for those below it."""
        from disposable_email_domains import blocklist

        try:
            labels = ascii_domain(domain).split(".")
        except ValueError:
            return False
        lineage = {".".join(labels[start:]) for start in range(len(labels))}
        return not (lineage.isdisjoint(blocklist) and lineage.isdisjoint(self._current()))

    def _current(self) -> frozenset[str]:
        with self._lock:
            if (version := self._version_on_disk()) != self._version:
                self._version = version
                try:
                    self._listed = self._read()
                except BadSetting as error:
                    log.warning("keeping the former disposable domains", error=str(error))
            return self._listed

    def _version_on_disk(self) -> tuple[int, ...]:
        """Follows links, since Kubernetes updates a ConfigMap by swapping one."""
        try:
            status = self._file.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read(self) -> frozenset[str]:
        if self._is_optional and not self._version:
            return frozenset()
        try:
            return frozenset(self._domains_in(_text_of(self._file.read_bytes())))
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise BadSetting(
                f"Cannot read the disposable domains in {self._file}: {cause}. "
                "Make it a readable UTF-8 file, or set MAILCHUTE_DISPOSABLE_DOMAINS_FILE to one."
            ) from None

    def _domains_in(self, text: str) -> Iterator[str]:
        for number, line in enumerate(text.splitlines(), 1):
            for entry in filter(str.strip, _ENTRY.findall(_COMMENT.sub("", line))):
                try:
                    yield ascii_domain(entry.strip().strip("\"'").lstrip("*@."))
                except ValueError:
                    log.warning("skipping what is no domain", file=str(self._file), line=number, entry=entry[:100])


def _text_of(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Any of these, however odd its text looks: a list of throwaway domains reads like noise.
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None:
        raise UnicodeError("it is not text")
    return str(text)
